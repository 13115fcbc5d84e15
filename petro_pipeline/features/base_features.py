"""The base features: those of the prompts, the model comparison and the ablation."""

from pathlib import Path

from petro_pipeline.lake.database import connect
from petro_pipeline.lake.schema import SPAN

NO_FEATURE = (
    "The paper's prompts and models need a regional feature, and the study supplies none for this quarter, so their "
    "tables are empty. Add [pois], [traces] or [[layers]]."
)


def base_features(cell_days: Path, scratch: Path) -> list[str]:
    """The regional features that this study supplies, if any."""
    with connect(scratch, {"cell_days": cell_days}) as database:
        known = database.sql(f'SELECT count(COLUMNS(* EXCLUDE (quarter, cell_id, day, "{SPAN}"))) FROM cell_days').df()
    return [str(name) for name in known.columns if known.at[0, name]]

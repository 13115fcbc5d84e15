"""What Dagster's UI shows for an asset: its columns, its size, a preview and its figures."""

import base64
import re
from itertools import islice
from typing import TYPE_CHECKING, Any

import dagster as dg

from petro_pipeline.lake.schema import Table
from petro_pipeline.lake.store import PAGES, Store
from petro_pipeline.lake.version import Version

if TYPE_CHECKING:
    import pyarrow.parquet as pq

PREVIEW_ROWS = 5
SHOWN_FIGURES = (
    "models",
    "figure_2_clusters",
    "figure_7_single_features",
    "figure_9_confusion",
    "hidden_stations",
)
UNSHOWN = ("geometry", "quarter")


def column_schema(table: Table, present: tuple[str, ...] = ()) -> dg.TableSchema:
    columns = [dg.TableColumn(column.name, column.type, column.meaning) for column in table.columns]
    further = [name for name in present if name not in {column.name for column in columns}]
    return dg.TableSchema([*columns, *(dg.TableColumn(name, "number", table.extra) for name in further)])


def _cell(value: object) -> str:
    """As inline code, in which users' text cannot become a link, an image or markup."""
    text = f"{value:.6g}" if isinstance(value, float) else str(value)[:200]
    return "" if value is None else "`" + re.sub(r"[`|\\\r\n]", " ", text) + " `"


def _markdown(rows: list[list[Any]]) -> str:
    header, *body = ([_cell(value) for value in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def _filled(file: "pq.ParquetFile") -> str:
    groups = [file.metadata.row_group(n) for n in range(file.num_row_groups)]
    rows = [
        [name, sum(group.num_rows - group.column(n).statistics.null_count for group in groups if group.num_rows)]
        for n, name in enumerate(file.schema_arrow.names)
    ]
    return "The rows are personal data, and are not shown.\n\n" + _markdown([["column", "rows with a value"], *rows])


def _preview(table: Table, version: Version, store: Store) -> tuple[tuple[str, ...], str]:
    """Dagster keeps this outside the lake's tables, so it holds no personal row and nothing of a private station."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(version.path) as file:
        names = file.schema_arrow.names
        if table.personal:
            return tuple(names), _filled(file)
        shown = [name for name in names if name not in UNSHOWN and (table.name, name) != ("cells", "stations")][:30]
        rows = (row for batch in file.iter_batches(1000) for row in batch.to_pylist() if row.get("publish", True))
        if "station_id" in names and "publish" not in names:
            stations = store.current("stations", version.quarter)
            public = set(stations.frame().query("publish")["station_id"]) if stations else set()
            rows = (row for row in rows if row["station_id"] in public)
        return tuple(names), _markdown([shown, *([row[name] for name in shown] for row in islice(rows, PREVIEW_ROWS))])


def describe(table: Table, version: Version, store: Store, *, rebuilt: bool) -> dict[str, Any]:
    names, preview = _preview(table, version, store)
    metadata = {
        "dagster/row_count": version.rows,
        "dagster/column_schema": column_schema(table, names),
        "preview": dg.MetadataValue.md(preview),
        "version": version.id,
        "rebuilt": rebuilt,
        "path": dg.MetadataValue.path(store.folder / version.place),
    }
    if table.name in PAGES:
        metadata["page"] = dg.MetadataValue.path(store.folder / "reports" / version.quarter / PAGES[table.name])
    for name in SHOWN_FIGURES:
        if (figure := version.folder / "figures" / f"{name}.png").exists():
            image = base64.b64encode(figure.read_bytes()).decode()
            metadata[name] = dg.MetadataValue.md(f"![{name}](data:image/png;base64,{image})")
    return metadata

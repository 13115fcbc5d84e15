"""What Dagster's UI shows for an asset: its columns, its size, a preview and its figures."""

import base64
import re
from typing import Any

import dagster as dg

from petro_pipeline.lake.schema import Table
from petro_pipeline.lake.store import PAGES, Store
from petro_pipeline.lake.version import Version

PREVIEW_ROWS = 5
SHOWN_FIGURES = (
    "models",
    "figure_2_clusters",
    "figure_7_single_features",
    "figure_9_confusion",
    "hidden_stations",
)
UNSHOWN = ("geometry", "quarter", "vehicle_id")


def column_schema(table: Table, present: tuple[str, ...] = ()) -> dg.TableSchema:
    columns = [dg.TableColumn(column.name, column.type, column.meaning) for column in table.columns]
    further = [name for name in present if name not in {column.name for column in columns}]
    return dg.TableSchema([*columns, *(dg.TableColumn(name, "number", table.extra) for name in further)])


def _cell(value: object) -> str:
    """As inline code, in which users' text cannot become a link, an image or markup."""
    text = f"{value:.6g}" if isinstance(value, float) else str(value)[:200]
    return "" if value is None else "`" + re.sub(r"[`|\\\r\n]", " ", text) + " `"


def _preview(version: Version) -> tuple[tuple[str, ...], str]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(version.path) as file:
        names = file.schema_arrow.names
        shown = [name for name in names if name not in UNSHOWN][:30]
        first = next(file.iter_batches(PREVIEW_ROWS, columns=shown), None)
    rows = [[_cell(value) for value in row.values()] for row in (first.to_pylist() if first else [])]
    return tuple(names), "\n".join(
        f"| {' | '.join(row)} |" for row in [[*map(_cell, shown)], ["---"] * len(shown), *rows]
    )


def describe(table: Table, version: Version, store: Store, *, rebuilt: bool) -> dict[str, Any]:
    names, preview = _preview(version)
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

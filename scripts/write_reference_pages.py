"""Writes the two reference pages from the declarations, into the folder that is named. `make docs` runs it."""

import json
import sys
from pathlib import Path
from typing import Any, get_args

from petro_pipeline.assets import ASSETS
from petro_pipeline.lake.schema import Column
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.report.previews import markdown
from petro_pipeline.study.settings import PRESETS
from petro_pipeline.study.source_settings import File, Files, Join, Source
from petro_pipeline.study.study_file import SECTIONS, Study, section_model

GENERATED = "`make docs` writes this page from the declarations in the code."


def _column(column: Column) -> list[str]:
    values = f" ({', '.join(f'`{value}`' for value in column.values)})" if column.values else ""
    return [
        f"`{column.name}`",
        column.type + ("" if column.required else " or NULL"),
        column.meaning + values,
    ]


def data_dictionary() -> str:
    parts = [
        "# Data dictionary",
        "Each table is a Dagster asset and a view in `petro.duckdb`, and also has a `quarter` column. "
        "Each `model_<name>` has the columns of `predictions`. [The lake](lake.md#useful-sql) has example "
        f"queries. {GENERATED}",
    ]
    group = ""
    specs = {spec.key.to_user_string(): spec for asset in ASSETS for spec in asset.specs}
    for name in sorted(
        RECIPES, key=lambda name: [each.group_name for each in specs.values()].index(specs[name].group_name)
    ):
        if name.startswith("model_") and name != "model_scores":
            continue
        if specs[name].group_name != group:
            parts.append(f"## {(group := str(specs[name].group_name)).title()}")
        table = RECIPES[name].table
        key = ", ".join(f"`{name}`" for name in table.key)
        rows = [*map(_column, table.own_columns), *[["…", "", table.extra]] * bool(table.extra)]
        parts += [
            f"### {table.name}",
            f"{specs[name].description} One row for each {table.row}. Key: {key}.",
            markdown(["Column", "Type", "Meaning"], rows),
        ]
    return "\n\n".join(parts) + "\n"


def _keys(model: Any, section: str = "", without: Any = ()) -> list[list[str]]:
    rows = []
    for name, field in model.model_fields.items():
        if name in without or (model is Study and section_model(field.annotation)):
            continue
        default = (
            "required"
            if field.is_required()
            else ""
            if field.default in (None, [], {})
            else f"`{json.dumps(field.default)}`"
        )
        for preset, sections in PRESETS.items():
            if (value := sections.get(section, {}).get(name, field.default)) != field.default:
                default += f"; {preset} `{json.dumps(value)}`"
        choices = [
            f'`"{each}"`'
            for kind in (field.annotation, *get_args(field.annotation))
            for each in get_args(kind)
            if isinstance(each, str)
        ]
        rows.append(
            [
                f"`{name}`",
                default,
                field.description + (f" One of {', '.join(choices)}." if len(choices) > 1 else ""),
            ]
        )
    return rows


def study_file() -> str:
    header = ["Key", "Default", "Meaning"]
    parts = [
        "# The study file",
        f"One TOML file. An unknown key is an error. [Your own data](your-data.md) has an example. {GENERATED}",
        markdown(header, _keys(Study)),
        "## Keys that every source takes",
        markdown(header, _keys(Source)),
        "Each of the `joins` takes `path`, `encoding` and `sheet`, and:",
        markdown(header, _keys(Join, without=File.model_fields)),
    ]
    for name, model in SECTIONS.items():
        parts.append(f"## [[{name}]]" if name in ("layers", "designs") else f"## [{name}]")
        if issubclass(model, Source):
            required, optional = (
                ", ".join(f"`{column}`" for column in columns) for columns in (model.required, model.optional)
            )
            parts.append(f"Columns: {required}." + f" Optional: {optional}." * bool(optional))
        if model is Files:
            parts.append(
                "Polygons in which nothing may be built. It takes `path`, `sheet`, `crs`, `joins` and `where`."
            )
        shared = (
            [key for key in Source.model_fields if (name, key) != ("meters", "path")]
            if issubclass(model, Files)
            else []
        )
        if rows := _keys(model, name, shared):
            parts.append(markdown(header, rows))
    return "\n\n".join(parts) + "\n"


PAGES = {"data-dictionary.md": data_dictionary, "study-file.md": study_file}

if __name__ == "__main__":
    for file, write in PAGES.items():
        Path(sys.argv[1], file).write_text(write(), encoding="utf-8")

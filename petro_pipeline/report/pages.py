"""Fills a page's template, and lists the files that go with it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from petro_pipeline.report import formats
from petro_pipeline.report.tables import Column, records
from petro_pipeline.study.study_file import Study


def rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def settings_used(study: Study, sections: Iterable[str]) -> dict[str, str]:
    return {
        name: ", ".join(
            f"{key} = {value}" for key, value in getattr(study, name).model_dump().items() if value is not None
        )
        for name in sections
    }


def render(template: str, target: Path, **values: Any) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {
        each.__name__: each for each in (formats.number, formats.percent, formats.roughly, formats.chance, rows)
    }
    pages.globals |= {"column": Column, "records": records}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    target.write_text(pages.get_template(template).render(**values), encoding="utf-8")


def leaflet(name: str) -> str:
    """One of Leaflet's files, without its references to others."""
    from xstatic.pkg import leaflet as package

    text = (Path(package.BASE_DIR) / f"leaflet.{name}").read_text(encoding="utf-8")
    return re.sub(r"//# sourceMappingURL=.*|(background-image|behavior): url\(.*?\);", "", text)


def files_in(folder: Path) -> pd.DataFrame:
    files = [path for path in folder.rglob("*") if path.is_file()]
    return pd.DataFrame(
        {
            "file": [path.relative_to(folder).as_posix() for path in files],
            "bytes": [path.stat().st_size for path in files],
        }
    )

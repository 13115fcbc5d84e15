"""Fills a page's template, and lists the files that go with it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from petro_pipeline.study.study_file import Study


def _number(value: Any) -> str:
    if pd.isna(value):
        return "–"
    return (
        f"{value:,.0f}"
        if abs(value) >= 100 or float(value).is_integer()
        else f"{value:.3g}"
        if abs(value) >= 1
        else f"{value:.2f}"
    )


def roughly(value: float) -> str:
    """To three figures, as an estimate has no more."""
    return _number(float(f"{value:.3g}") + 0)


def chance(value: float | None) -> str:
    """Scenarios cannot show that anything is certain."""
    return (
        "under 1%"
        if value is not None and value < 0.01
        else "over 99%"
        if value is not None and value > 0.99
        else _percent(value)
    )


def _percent(value: Any, digits: int = 0) -> str:
    return "–" if pd.isna(value) else f"{value:.{digits}%}"


def points(value: float) -> str:
    """A difference between two shares, in percentage points."""
    return f"{round(100 * value, 1) + 0:+.1f}"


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
        "number": _number,
        "percent": _percent,
        "points": points,
        "rows": rows,
        "roughly": roughly,
        "chance": chance,
    }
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

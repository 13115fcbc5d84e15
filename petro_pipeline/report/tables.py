"""A page's table: what each cell shows, and the records behind it by which the page sorts and downloads it."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from petro_pipeline.report import formats

FORMATS: dict[str, Callable[[Any], str]] = {
    "number": formats.number,
    "estimate": formats.roughly,
    "percent": formats.percent,
    "fine percent": lambda value: formats.percent(value, 1),
    "chance": formats.chance,
    "points": formats.points,
    "correlation": "{:z.2f}".format,
    "gain": "{:+z.3f}".format,
    "years": "{:.1f}".format,
}


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    kind: str = "text"
    """One of FORMATS; `text`; or `link`, which opens on the map what the row's `opens` names."""
    ends: str | bool = False
    """Shows a range beneath: from the key's _low and _high, or from those of another stem."""
    under: str = ""
    """A column of text to show beneath."""
    empty: str = "–"

    @property
    def is_number(self) -> bool:
        return self.kind in FORMATS

    @property
    def range_keys(self) -> list[str]:
        return [f"{self.key if self.ends is True else self.ends}_{end}" for end in ("low", "high") if self.ends]

    def _shown(self, value: Any) -> str:
        if value is None:
            return self.empty if self.is_number else ""
        return FORMATS[self.kind](value) if self.is_number else str(value)

    def cell(self, row: dict[str, Any]) -> tuple[str, str]:
        """Its text, and the small text beneath."""
        ends = [row[key] for key in self.range_keys]
        beneath = " to ".join(map(self._shown, ends)) if any(end is not None for end in ends) else ""
        return self._shown(row[self.key]), beneath or row.get(self.under) or ""


def records(table: pd.DataFrame, columns: Sequence[Column], more: Iterable[str]) -> dict[str, Any]:
    """Only what is shown or asked for, as the table may have columns that must not leave the lake."""
    shown = (key for column in columns for key in (column.key, *column.range_keys, column.under) if key)
    keys = dict.fromkeys([*shown, *more, *(("lon", "lat") if "opens" in table else ())])
    return json.loads(table[list(keys)].to_json(orient="split", index=False, double_precision=6))

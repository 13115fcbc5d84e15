"""Values that only describe a row. One that cannot be true becomes unknown, its row stays, and it is reported."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.values import numbers
from petro_pipeline.sources.values.opened import Opened
from petro_pipeline.study.source_settings import FURTHER_COSTS

MOST_EXAMPLES = 4
AMOUNT = (0, 1e12, "a number of 0 or more")
# The upper limits leave out 999 and 9999, which stand for no data.
LIMITS = {
    "ports": (1, 998, "a number from 1 to 998"),
    "dc_ports": (0, 998, "a number from 0 to 998"),
    "price": (0, 9998, "a price of 0 or more"),
    "uptime": (0, 100, "a share of 0 to 100%"),
    "power_kw": (1e-9, 1e6, "a power above 0"),
    "cost": AMOUNT,
    **dict.fromkeys(FURTHER_COSTS, AMOUNT),
    "wait_min": (0, 998, "a wait of 0 to 998 minutes"),
    "distance_km": (0, 998, "a distance of 0 to 998 km"),
    "soc": (0, 100, "a charge of 0 to 100%"),
    "sessions": AMOUNT,
}
FEES = dict.fromkeys(("charging_fee", "service_fee"), AMOUNT)
DATES = ("opened", "closed", "updated")


@dataclass
class Tally:
    expected: str
    first: str
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Unread:
    def __init__(self, section: str, features: list[str]) -> None:
        self.limits = LIMITS | (FEES if section == "sessions" else {})
        if features:
            self.limits = dict.fromkeys(features, (-1e15, 1e15, "a number"))
        self.tallies: dict[str, Tally] = {}

    def sift(
        self, opened: Opened, given: dict[str, list[pa.Array]], typed: dict[str, pa.Array], lines: np.ndarray
    ) -> dict[str, pa.Array]:
        """The columns that had such values, without them."""
        sifted = {}
        for name in (name for name in given if name in self.limits or name in DATES):
            if name in DATES:
                written = numbers.known(numbers.as_text(given[name][0]))
                bad, expected = pc.and_(typed[name].is_null(), written.is_valid()), "a date"
            else:
                (low, high, expected), values = self.limits[name], typed[name]
                bad = pc.invert(pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))).fill_null(False)
                if name == "power_kw":
                    bad = pc.or_(bad, pc.is_in(values, pa.array([999.0, 9999.0, 99999.0])))
            if bad.true_count:
                first = f"in {opened.label}, line {lines[np.asarray(bad)][0]}"
                tally = self.tallies.setdefault(opened.heading(name), Tally(expected, first))
                tally.count += bad.true_count
                found = numbers.as_text(given[name][0].filter(bad)).unique().drop_null()[:MOST_EXAMPLES].to_pylist()
                tally.examples = [*dict.fromkeys(tally.examples + found)][:MOST_EXAMPLES]
                sifted[name] = pc.if_else(bad, None, typed[name])
        return sifted

    def notes(self) -> list[Note]:
        return [
            Note(
                "warning",
                "values",
                f"'{heading}' should hold {tally.expected}. Other values are taken as unknown: {tally.count:,} in "
                f"all, the first {tally.first}.",
                f"Found: {', '.join(repr(example[:40]) for example in tally.examples)}.",
            )
            for heading, tally in self.tallies.items()
        ]

"""The units that a column's name, or the study, can give."""

from petro_pipeline.sources.formats import names
from petro_pipeline.study.source_settings import Source

SECONDS = {"hours": 3600, "minutes": 60, "seconds": 1}
SCALES = {
    "energy": {"kWh": 1.0, "Wh": 1000.0, "MWh": 0.001},
    "power": {"kW": 1.0, "W": 1000.0, "MW": 0.001},
    "distance": {"km": 1.0, "metres": 1000.0, "miles": 1 / 1.609344},
}
"""How many of each make one of ours, which is the first."""


def unit_of(source: Source, kind: str, heading: str) -> str | None:
    _, *others = SCALES[kind]
    return getattr(source, f"{kind}_unit", None) or names.unit_in(heading, *others)

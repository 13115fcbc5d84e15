"""The station itself, as columns for a model and as clauses for its prompt."""

import pandas as pd

from petro_pipeline.study.source_settings import ATTRIBUTE, DESIGN

STATION = "station:"
CLAUSES = {
    "ports": "The station's number of ports is {}.",
    "dc_ports": "Its number of fast ports is {}.",
    "power_kw": "Its power in kW is {}.",
    "price": "Its price for a kWh is {}.",
}


def station_facts(places: pd.DataFrame) -> pd.DataFrame:
    """The design and the site's own words, under names that no layer can have."""
    names = [name for name in places if name in (*DESIGN, "name") or name.startswith(ATTRIBUTE)]
    return places[names].add_prefix(STATION)


def telling(facts: pd.DataFrame) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The numbers and the texts in which the stations differ."""
    varied = facts.loc[:, facts.nunique() > 1]
    return tuple(varied.select_dtypes("number")), tuple(varied.select_dtypes(exclude="number"))


def station_clause(column: str, shown: str) -> str:
    name = column.removeprefix(STATION)
    if name in CLAUSES:
        return CLAUSES[name].format(shown)
    return f"Its {name.removeprefix(ATTRIBUTE).replace('_', ' ')} is {shown.rstrip('.')}."

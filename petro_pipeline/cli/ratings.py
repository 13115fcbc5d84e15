"""What `petro rate` prints."""

from typing import Any

import pandas as pd

from petro_pipeline.cli.output import show, show_table
from petro_pipeline.planning.wanted import AS_LISTED
from petro_pipeline.report.formats import chance, roughly
from petro_pipeline.report.pages import rows
from petro_pipeline.report.summary import TRUST
from petro_pipeline.siting.designs import OWN, TYPICAL, in_words

MOST_SHOWN = 50
NOT_RATED = {"outside": "It lies outside the study's area.", "no_data": "The study has no data on this place."}
UNLIKE = "No station has such a place or design, so the estimate and its range are untested."
HELD = (
    "Its cell already holds a station. The report rates such a cell without what that station sells, so its figures "
    "may differ from these."
)


def _ranged(row: dict[str, Any], name: str) -> str:
    if row[name] is None:
        return ""
    return f"{roughly(row[name])} ({roughly(row[f'{name}_low'])} to {roughly(row[f'{name}_high'])})"


def _business_case(row: dict[str, Any]) -> str:
    if row["verdict"] == "none":
        return "None, as the verdict is none."
    if row["demand_added"] is None:
        return "None until `petro run` has reached business_cases."
    said = f"It adds {_ranged(row, 'demand_added')} {row['unit']} to the network."
    if row["npv"] is None:
        return f"{said} There is no NPV, as it has no {'cost' if row['cost'] is None else 'income'}."
    back = f"pays back in {row['payback_years']:.1f} years" if row["payback_years"] is not None else "never pays back"
    return (
        f"{said} It costs {row['cost']:,.0f}, has an NPV of {_ranged(row, 'npv')}, and {back}. "
        f"The chance of a loss is {chance(row['chance_of_loss'])}."
    )


def _one(row: dict[str, Any], *, with_id: bool) -> None:
    known_as = [row["candidate_id"] if with_id else None, row["name"], row["place_name"]]
    show(" · ".join(filter(None, [*known_as, f"lon {row['lon']:.5f}, lat {row['lat']:.5f}"])), "bold")
    if row["evidence"] in NOT_RATED:
        show(f"  Not rated. {NOT_RATED[row['evidence']]}")
        return
    hardware, design = in_words(pd.Series(row)), AS_LISTED if row["design"] == OWN else row["design"]
    similar = [
        f"{row[f'similar_{n}_name'] or 'station ' + row[f'similar_{n}']} "
        f"({roughly(row[f'similar_{n}_demand'])} {row['unit']})"
        for n in (1, 2, 3)
        if row[f"similar_{n}"]
    ]
    warnings = {
        UNLIKE: row["evidence"] == "unlike",
        "It is in an exclusion zone.": row["excluded"],
        HELD: row["stations_in_cell"],
    }
    lines = {
        "Station": design if hardware in (design, TYPICAL) else f"{design}: {hardware}",
        "Demand": f"{_ranged(row, 'demand')} {row['unit']} once established, as the median",
        "First year": f"{_ranged(row, 'first_year')} {row['unit']}",
        "Reasons": row["reasons"],
        "Most like": "; ".join(similar),
        "Business case": _business_case(row),
        "Take care": " ".join(said for said, applies in warnings.items() if applies),
    }
    for label, line in lines.items():
        if line:
            show(f"  {label:<15}{line}")


def _designs(rated: pd.DataFrame) -> None:
    listed = rows(rated)
    columns = {
        "design": [row["design"] + " (untested)" * (row["evidence"] == "unlike") for row in listed],
        rated["unit"].iloc[0]: [_ranged(row, "demand") for row in listed],
        "cost": ["" if row["cost"] is None else f"{row['cost']:,.0f}" for row in listed],
        "NPV": [_ranged(row, "npv") for row in listed],
    }
    columns = {heading: values for heading, values in columns.items() if any(values)}
    show("Each design there, which --design shows in full:")
    show_table(list(columns), zip(*columns.values(), strict=True))
    show()


def print_ratings(rated: pd.DataFrame, *, from_a_file: bool) -> None:
    """One place that is not from a file may come with further rows, for other designs."""
    if rated.empty:
        show("There are no places to rate.")
        return
    first = (listed := rows(rated[: MOST_SHOWN if from_a_file else 1]))[0]
    for row in listed:
        _one(row, with_id=from_a_file)
        show()
    if from_a_file and len(rated) > MOST_SHOWN:
        show(f"Only the first {MOST_SHOWN} of {len(rated):,} places are shown. --csv prints them all.")
    if rated["demand"].isna().all():
        return
    if not from_a_file and len(rated) > 1:
        _designs(rated[1:])
    show(
        f"In brackets are 80% ranges. The fit is that of {first['quarter']}."
        + " Every figure is simulated." * first["simulated"]
    )
    show(f"Verdict: {first['verdict']}. {TRUST[first['verdict']]}")

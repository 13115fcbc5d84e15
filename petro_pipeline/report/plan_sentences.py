"""The plan in a board's words."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from petro_pipeline.report.formats import chance, roughly
from petro_pipeline.study.study_file import Study

if TYPE_CHECKING:
    from petro_pipeline.planning.assumptions import Assumed

AIMS = {"demand": "add the most demand", "npv": "earn the most", "coverage": "reach the most people"}
RESULTS = {"demand": "demand_added", "npv": "npv", "coverage": "people_reached"}
"""The column that each objective maximizes."""


def result_name(objective: str, unit: str) -> str:
    return {"demand": f"{unit} added", "npv": "expected NPV", "coverage": "people newly within reach"}[objective]


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _span(total: pd.Series, name: str) -> str:
    return f"80% range {roughly(total[f'{name}_low'])} to {roughly(total[f'{name}_high'])}"


def headline(total: pd.Series, unit: str, years: float, factors: pd.DataFrame) -> list[str]:
    """`total` is the row of plan_totals, and `factors` are the rows of sensitivity."""
    doing = [
        f"{verb} {counted(int(total[name]), 'station')}"
        for verb, name in (("build", "builds"), ("expand", "expansions"))
        if total[name]
    ]
    cost = f", for {total['cost']:,.0f}" if pd.notna(total["cost"]) else ""
    said = [f"To {AIMS[total['objective']]}, {' and '.join(doing)}{cost}."]
    if pd.notna(total["demand_added"]):
        said.append(
            f"Once established, the new ports should see about {roughly(total['demand_sold'])} {unit}, of which "
            f"{roughly(total['demand_added'])} is new to the network ({_span(total, 'demand_added')})."
        )
    if pd.notna(total["npv"]):
        back = f"does not pay back within the {years:g} years"
        back = f"pays back in {total['payback_years']:.1f} years" if total["payback_years"] <= years else back
        back += f", with an IRR of {total['irr']:.0%}" if pd.notna(total["irr"]) else ""
        said.append(
            f"Its expected NPV is {roughly(total['npv'])} ({_span(total, 'npv')}), and the chance of a loss is "
            f"{chance(total['chance_of_loss'])}. It {back}."
        )
        for first in factors[:1].itertuples():
            said.append(
                f"It hangs most on {first.factor.lower()}: the NPV is {roughly(first.at_low)} at {first.low}, and "
                f"{roughly(first.at_high)} at {first.high}."
            )
    if pd.notna(total["people_reached"]):
        said.append(f"It brings about {roughly(round(total['people_reached']))} more people within reach.")
    return said


def how_near_the_best(total: pd.Series) -> str:
    options, within = f"{total['options']:,} possible actions", "by more than {:.1%}".format
    if total["gap"] < 0.0005:
        return f"No other plan from the {options} does better on these figures."
    if total["gap"] - total["shortlist_gap"] < 0.0005:
        return f"No other plan from the {options} beats it {within(total['gap'])}."
    shortlist = "does better" if total["shortlist_gap"] < 0.0005 else f"beats it {within(total['shortlist_gap'])}"
    return (
        f"No plan from a shortlist of {total['shortlisted']:,} {shortlist}. Over all {options}, "
        f"what can be proved is that none beats it by more than {total['gap']:.0%}."
    )


def fairness(alternatives: pd.DataFrame, objective: str, unit: str) -> str | None:
    rows = alternatives[alternatives["kind"].str.contains("fairness|the plan")].sort_values("min_per_district")
    if len(rows) < 2:
        return None
    (free, fair), least = rows[RESULTS[objective]].fillna(0), int(rows["min_per_district"].max())
    rule = f"A rule of {counted(least, 'new station')} in each district"
    if pd.notna(rows["why_not"].iloc[1]):
        return f"{rule} could not be met."
    costs = "costs" if rows["kind"].iloc[1] == "the plan" else "would cost"
    if fair >= free:
        return f"{rule} {costs} nothing."
    share = f", or {1 - fair / free:.0%}" if free > 0 else ""
    return f"{rule} {costs} {roughly(free - fair)} {'of ' * (objective == 'npv')}{result_name(objective, unit)}{share}."


def _about_diversion(moved: pd.Series, assumed: Assumed, is_set: bool) -> str:
    said = (
        f"Of the custom that a site shares with its neighbours, {assumed.diversion:.0%} is taken to be theirs already."
    )
    said += " That is the study's own figure." * is_set
    if pd.isna(moved["measured"]):
        return said + " That is an assumption, as the data has too few openings to measure it." * (not is_set)
    seen = f"{moved['measured']:.0%} (standard error {100 * moved['measured_error']:.0f})"
    if moved["weight"] < 0.2 and not is_set:
        few = f"the {moved['stations']:,.0f} stations near openings are too few to measure it"
        return f"{said} That is mostly an assumption, as {few}."
    pulled = f", which is pulled toward an assumed {moved['assumed']:.0%}" * (not is_set)
    return f"{said} The {moved['stations']:,.0f} stations near openings show {seen}{pulled}."


def _about_expansion(grown: pd.Series) -> str:
    taken, seen, assumed = (f"{2 ** grown[name] - 1:+.0%}" for name in ("value", "measured", "assumed"))
    said = f"Twice the ports are taken to change a station's demand by {taken}."
    if pd.isna(grown["measured"]):
        return f"{said} That is an assumption, as too few stations grew."
    shown = f"The {grown['stations']:,.0f} stations that grew show {seen}"
    return f"{said} {shown}, which is pulled toward an assumed {assumed}."


def about_effects(effects: pd.DataFrame, assumed: Assumed, study: Study) -> list[str]:
    moved, grown, near = (effects.set_index("effect").loc[name] for name in ("diversion", "expansion", "nearby_loss"))
    said = [_about_diversion(moved, assumed, study.portfolio.diversion is not None)]
    if pd.notna(near["measured"]):
        change = f"{np.expm1(-near['measured']):+.0%} (standard error {100 * near['measured_error']:.0f})"
        said[0] += f" Those within 1 km of one changed by {change}."
    if any(design.expansion_cost for design in study.designs):
        said.append(_about_expansion(grown))
    if max(assumed.slow_unused, assumed.fast_unused) >= 0.005:
        chances = f"{assumed.slow_unused:.0%} if it is slow and {assumed.fast_unused:.0%} if it is fast"
        whence = ", as among your own stations" * (study.finance.unused_share is None)
        said.append(f"A new site never sees use with a chance of {chances}{whence}.")
    return said

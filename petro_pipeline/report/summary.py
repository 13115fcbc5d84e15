"""The report's first screen: what to build, what it should earn, and how far to trust that, with no statistics."""

import pandas as pd

from petro_pipeline.report.formats import chance, roughly
from petro_pipeline.report.plan_sentences import counted
from petro_pipeline.siting.schemes import hidden_by_cell

TRUST = {
    "useful": "The estimates are good enough to choose between sites.",
    "weak": "The estimates beat chance, but only a little. Use them to shorten a list, and then visit the sites.",
    "none": "On this data the estimates did no better than chance, so they recommend nothing.",
}
SPELT_OUT = {"hours a day": "hours of charging a day"}


def in_round_figures(value: float) -> str:
    """To two figures, and in millions where there are any."""
    rounded = float(f"{value:.2g}")
    for size, word in ((1e9, "billion"), (1e6, "million")):
        if abs(rounded) >= size:
            return f"{rounded / size:g} {word}"
    return f"{rounded + 0:,.10g}"


def _likely(total: pd.Series, name: str) -> str:
    return f"likely {in_round_figures(total[f'{name}_low'])} to {in_round_figures(total[f'{name}_high'])}"


def what_to_build(plan: pd.DataFrame, cost: float) -> str:
    """`plan` has each action's `what` and `hardware`."""
    builds, grown = plan[plan["action"] == "build"], int((plan["action"] == "expand").sum())
    counts = builds["what"].value_counts()
    kinds = "; ".join(f"{count:,} × {what}" for what, count in counts.items())
    if len(counts) == 1:
        kinds = ": ".join(filter(None, builds[["what", "hardware"]].iloc[0]))
    doing = [f"build {counted(len(builds), 'station')}" + f" ({kinds})" * (len(counts) <= 3)] * bool(len(builds))
    said = " and ".join(doing + [f"add ports at {counted(grown, 'busy station')}"] * bool(grown))
    return said[0].upper() + said[1:] + (f", for {cost:,.0f}." if pd.notna(cost) else ".")


def _money_in_part(plan: pd.DataFrame) -> str:
    if (known := plan.dropna(subset="npv")).empty:
        return "The study lacks the costs or prices to put that in money."
    return (
        f"There is no total in money, for want of a cost or a price at {counted(len(plan) - len(known), 'site')}. "
        f"The rest should earn about {in_round_figures(known['npv'].sum())} after all costs, with a chance of a loss "
        f"of up to {chance(known['chance_of_loss'].max()).removeprefix('under ')} at any one."
    )


def what_it_earns(total: pd.Series, plan: pd.DataFrame, unit: str, years: float) -> str:
    """`total` is the row of plan_totals."""
    said = []
    if pd.notna(total["npv"]):
        back = (
            f"Pays back in {total['payback_years']:.1f} years"
            if total["payback_years"] <= years
            else "Does not pay back in that time"
        )
        said.append(
            f"{'A loss of about' if total['npv'] < 0 else 'About'} {in_round_figures(abs(total['npv']))} "
            f"over {years:g} years, after all costs and in today's "
            f"money ({_likely(total, 'npv')}). {back}; the chance of a loss is {chance(total['chance_of_loss'])}."
        )
    elif pd.notna(total["demand_added"]):
        said.append(
            f"About {in_round_figures(total['demand_sold'])} {SPELT_OUT.get(unit, unit)}, of which "
            f"{in_round_figures(total['demand_added'])} would be new to the network ({_likely(total, 'demand_added')})."
        )
        said += ["The rest moves from stations nearby."] * bool(total["demand_added"] < 0.95 * total["demand_sold"])
        said.append(_money_in_part(plan))
    if total["people_reached"] >= 1:
        said.append(
            f"About {in_round_figures(round(total['people_reached']))} more people come within reach of a charger."
        )
    return " ".join(said)


def how_far_to_trust(verdict: pd.Series, holdout: pd.DataFrame, openings: dict[str, float]) -> str:
    hidden = hidden_by_cell(holdout)
    if verdict["skill"] == "none":
        low, high = map(roughly, hidden["actual"].quantile([0.1, 0.9]))
        return (
            f"What the data does show is that 8 in 10 stations in use see {low} to {high} {verdict['unit']}. More "
            "stations, or facts such as traffic and population, may tell good places from poor ones."
        )
    (low, high), lift = (hidden["actual"] / hidden["demand"]).quantile([0.1, 0.9]), verdict["top_tenth_lift"] - 1
    said = (
        f"Tested on {verdict['stations']:,} stations, the places rated best did {abs(lift):.0%} "
        f"{'better' if lift >= 0 else 'worse'} than others of their kind. One site can be far out: 8 in 10 saw "
        f"{round(low, 1 if low >= 0.1 else 2):g} to "
        f"{high:.1f} times their estimate."
    )
    if not openings["stations"]:
        return said
    opened = counted(int(openings["stations"]), "new station")
    return (
        f"{said} At {opened}, the estimate made beforehand was typically {openings['ratio']:.2f} times the real figure."
    )

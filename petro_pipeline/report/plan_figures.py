"""What the plan hangs on, and how it grows with its limit."""

import pandas as pd
from matplotlib.ticker import EngFormatter, MaxNLocator

from petro_pipeline.report.drawing import BAD, GOOD, Gallery
from petro_pipeline.report.plan_sentences import RESULTS, result_name


def sensitivity(gallery: Gallery, factors: pd.DataFrame, result: float, unit: str) -> None:
    """`result` is the plan's own, in the factors' measure."""
    name = (
        "Expected NPV"
        if factors["measure"].iloc[0] == "npv"
        else f"{unit.removesuffix(' a day')} added over all the years"
    )
    with gallery.figure(
        "sensitivity", "The plan at a low and a high value of each figure", 9, 1.2 + 0.33 * len(factors)
    ) as figure:
        axes = figure.subplots()
        for end in ("low", "high"):
            moves = factors[f"at_{end}"] - result
            bars = axes.barh(factors["factor"], moves, left=result, color=[GOOD if each > 0 else BAD for each in moves])
            axes.bar_label(bars, factors[end].where(moves.abs() > 1e-9 * abs(result), ""), padding=4, fontsize=9)
        axes.axvline(result, color="#1d2a30", lw=1)
        axes.use_sticky_edges = False
        axes.margins(x=0.16, y=0.02)
        axes.set(xlabel=name)
        axes.invert_yaxis()
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def budget_curve(gallery: Gallery, alternatives: pd.DataFrame, objective: str, unit: str) -> None:
    rows = alternatives[alternatives["kind"].isin(["smaller", "the plan", "larger"]) & alternatives["why_not"].isna()]
    limit, result = "budget" if rows["budget"].notna().all() else "sites", RESULTS[objective]
    name = result_name(objective, unit)
    with gallery.figure(
        "budget_curve", f"The best plan for each {'budget' if limit == 'budget' else 'number of sites'}", 7, 3.2
    ) as figure:
        axes, ours = figure.subplots(), rows[rows["kind"] == "the plan"]
        if f"{result}_low" in rows:
            axes.fill_between(
                rows[limit],
                rows[f"{result}_low"],
                rows[f"{result}_high"],
                color=GOOD,
                alpha=0.15,
                lw=0,
                label="80% range",
            )
        axes.plot(rows[limit], rows[result], "o-", color=GOOD, ms=4)
        axes.plot(ours[limit], ours[result], "o", color=BAD, ms=8, label="The plan")
        axes.axhline(0, color="#1d2a30", lw=0.6)
        axes.set(
            xlabel=limit.capitalize(),
            ylabel=name if name.startswith("kWh") else name[0].upper() + name[1:],
            xlim=(0, None),
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(loc="upper left")

"""The plan's part of the report, and its workbook."""

from pathlib import Path
from typing import Any

import pandas as pd

from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.report import plan_figures, plan_sentences, summary
from petro_pipeline.report.drawing import Gallery
from petro_pipeline.report.listings import actions_named
from petro_pipeline.report.plan_caveats import caveats
from petro_pipeline.report.workbook import write_workbook
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study


def present_plan(
    study: Study, quarter: Quarter, tables: dict[str, pd.DataFrame], no_plan: str | None, gallery: Gallery, folder: Path
) -> dict[str, Any]:
    """Writes plan.xlsx and the figures, and returns what the page needs."""
    network, verdict = tables["network"].query("publish"), tables["verdict"].iloc[0]
    plan, unit = actions_named(tables, network), verdict["unit"]
    shown: dict[str, Any] = {"network": network, "portfolio": plan, "no_plan": no_plan}
    said = [no_plan or ""]
    if len(plan):
        total, assumed, objective = (
            tables["plan_totals"].iloc[0],
            Assumed.read(tables["assumptions"]),
            study.portfolio.objective,
        )
        first = " ".join(plan_sentences.headline(total, unit, assumed.years, tables["sensitivity"]))
        said = [first, *caveats(study, assumed, tables)]
        shown |= {
            "plan_sentences": said,
            "to_build": summary.what_to_build(plan, total["cost"]),
            "to_earn": summary.what_it_earns(total, plan, unit, assumed.years),
            "how_near_the_best": plan_sentences.how_near_the_best(total),
            "fairness": plan_sentences.fairness(tables["alternatives"], objective, unit),
            "effect_sentences": plan_sentences.about_effects(tables["effects"], assumed, study),
        }
        plan_figures.budget_curve(gallery, tables["alternatives"], objective, unit)
        if len(factors := tables["sensitivity"]):
            result = total["npv"] if factors["measure"].iloc[0] == "npv" else tables["cash_flows"]["demand"].sum()
            plan_figures.sensitivity(gallery, factors, result, unit)
    title = f"{study.name}, {quarter}. Demand is in {unit}; in Cash flows, over the whole year."
    lines = [
        title,
        *["Every figure is simulated."] * study.simulated,
        *said,
        f"Verdict: {verdict['skill']}. {verdict['sentence']}",
    ]
    write_workbook(tables | {"network": network, "portfolio": plan}, lines, folder / "plan.xlsx")
    return shown

"""The plan's part of the report, and its workbook."""

from pathlib import Path
from typing import Any

import pandas as pd

from petro_pipeline.geo.distance import nearest
from petro_pipeline.planning.actions import TYPICAL
from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.report import plan_figures, plan_sentences, summary
from petro_pipeline.report.drawing import Gallery
from petro_pipeline.report.plan_caveats import caveats
from petro_pipeline.report.plan_sentences import counted
from petro_pipeline.report.workbook import write_workbook
from petro_pipeline.siting.designs import OWN, in_words
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study


def _what(row: pd.Series) -> tuple[str, str]:
    """A design's name and its hardware; or the hardware alone, where it has no name."""
    hardware = in_words(row)
    if row["design"] in (OWN, TYPICAL, hardware):
        return "the typical station" if hardware == TYPICAL else hardware, ""
    return row["design"], hardware


def _neighbours(plan: pd.DataFrame, network: pd.DataFrame) -> list[str]:
    """Whether a new station's cell already holds a public one, and how far the nearest is."""
    held, metres = plan["cell_id"].map(network["cell_id"].value_counts()).fillna(0), nearest(plan, network)[0]
    said = []
    for action, count, away in zip(plan["action"], held.astype(int), metres, strict=True):
        far = f"{away / 1000:.1f} km" if away >= 995 else f"{round(away, -1):.0f} m"
        holds = f"its cell already holds {counted(count, 'station')}; " * bool(count)
        said.append(
            f"{holds}the nearest {'is' if count else 'station is'} {far} away"
            * bool(action == "build" and len(network))
        )
    return said


def _named(tables: dict[str, pd.DataFrame], network: pd.DataFrame) -> pd.DataFrame:
    plan, stations = tables["portfolio"].merge(tables["portfolio_reasons"]), network.set_index("station_id")["name"]
    of_candidate = plan["candidate_id"].map(tables["candidates"].set_index("candidate_id")["name"].to_dict())
    plan["name"] = of_candidate.astype("str").fillna(plan["station_id"].map(stations.to_dict()).astype("str"))
    own = plan["name"]
    listed = plan["candidate_id"].astype("str").fillna("Station " + plan["station_id"].astype("str"))
    what = pd.DataFrame([_what(row) for _, row in plan.iterrows()], plan.index, ["what", "hardware"], dtype="str")
    doubt = pd.Series("unlike any station's place", plan.index).where(
        plan["evidence"].eq("unlike") & plan["demand"].notna()
    )
    # A station would otherwise be said to be near itself.
    around = [
        where.removeprefix(f"Near {name}").lstrip(", ")
        for where, name in zip(plan["place_name"], own.str.strip(" .,"), strict=True)
    ]
    bearings = (
        pd.Series(around, plan.index).where(own.notna()),
        "in " + plan["district"].astype("str"),
        _neighbours(plan, network),
        doubt,
    )
    return plan.assign(
        where=own.fillna(listed + ": " + plan["place_name"]).fillna(plan["place_name"]),
        **what,
        doing=plan["action"].map({"build": "Build: ", "expand": "Add ports: "}).astype("str") + what["what"],
        people_reached=plan["people_reached"].round(),
        bearings=["; ".join(each for each in own if pd.notna(each) and each) for own in zip(*bearings, strict=True)],
        opens="plan:" + plan["order"].astype("str"),
    )


def present_plan(
    study: Study, quarter: Quarter, tables: dict[str, pd.DataFrame], no_plan: str | None, gallery: Gallery, folder: Path
) -> dict[str, Any]:
    """Writes plan.xlsx and the figures, and returns what the page needs."""
    network, verdict = tables["network"].query("publish"), tables["verdict"].iloc[0]
    plan, unit = _named(tables, network), verdict["unit"]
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

"""From a planner's files to the page and the workbook."""

import re
import shlex
import zipfile
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import pytest

from petro_pipeline import open_study
from petro_pipeline.cli.output import Bars, progress_bars
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.report.reading import everything_in, map_of, words_of
from petro_pipeline_tests.support import at
from petro_pipeline_tests.town import town

PLANNING = {"assumptions", "business_cases", "portfolio", "cash_flows", "plan_totals", "sensitivity", "alternatives"}
PLANNING |= {"coverage", "coverage_gaps", "portfolio_reasons", "report"}


def reports(project):
    return project.store.folder / "reports/2023-Q3"


def test_the_plan_builds_and_expands_within_its_limits(planned):
    plan, total = planned.table("portfolio"), planned.table("plan_totals").iloc[0]
    assert set(plan["action"]) == {"build", "expand"} and plan["site"].is_unique and total["cost"] <= 40_000
    assert (plan["ports"] * 22).groupby(plan["substation"]).sum().max() == 176
    assert plan["rent"].tolist() == np.where(plan["action"] == "build", 250, 0).tolist()
    assert plan.query("action == 'build'")["chance_of_use"].tolist() == pytest.approx([0.9] * total["builds"])
    discounted = planned.sql('SELECT sum(cash / 1.06 ** year) FROM cash_flows GROUP BY "order" ORDER BY "order"')
    assert plan["npv"].tolist() == pytest.approx([value for (value,) in discounted])
    assert total["npv_low"] < total["npv"] == pytest.approx(plan["npv"].sum()) and total["npv"] < total["npv_high"]


def test_every_station_and_every_person_is_accounted_for(planned):
    network, coverage = planned.table("network").set_index("station_id"), planned.table("coverage")
    assert len(network) == 30 and network["demand_low"].lt(network["demand_high"]).all()
    assert network.loc["S0", ["actual", "advice"]].tolist() == [0, "review"] and network["actual"]["S5"] == 50
    # The private station reaches nobody.
    assert coverage[["population", "within_reach"]].sum().tolist() == [49_500, 24_750 - 1550]
    assert (
        (coverage["within_reach_after"] - coverage["within_reach"]).sum()
        == planned.table("portfolio")["people_reached"].sum()
        > 0
    )


def test_the_workbook_has_the_figures_behind_its_formulas_and_keeps_text_as_text(planned):
    sheets = pd.read_excel(path := reports(planned) / "plan.xlsx", sheet_name=None, engine="openpyxl")
    assert sheets["Portfolio"]["npv"].tolist() == pytest.approx(planned.table("portfolio")["npv"].tolist())
    assert sheets["Cash flows"]["cash"].tolist() == pytest.approx(planned.table("cash_flows")["cash"].tolist())
    assert sheets["Assumptions"].set_index("name").loc["energy_cost", ["value", "source"]].tolist() == [
        0.2,
        "the study",
    ]
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row]
    theirs = {cell.value: cell.data_type for cell in cells if "HYPERLINK" in str(cell.value) or cell.value == "=small"}
    assert theirs == {'=HYPERLINK("x") <b>': "s", "=small": "s"}
    assert "=SUM('Cash flows'!H2:H7)" in [cell.value for cell in cells if cell.data_type == "f"]


def test_the_private_station_is_in_no_page_or_export(planned):
    assert planned.table("network").set_index("station_id")["advice"]["S29"] == "expand"
    texts = [everything_in(reports(planned) / name) for name in ("report.html", "portfolio.csv", "portfolio.geojson")]
    texts.append(zipfile.ZipFile(reports(planned) / "plan.xlsx").read("xl/sharedStrings.xml").decode())
    named = [set(re.findall(r"\bS2\d\b", text)) for text in texts]
    assert all(each and "S29" not in each for each in named)
    assert 'HYPERLINK("x") <b>' not in (reports(planned) / "report.html").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "reread"),
    [
        ("study.toml", "cost = 9000", "cost = 9500", set()),
        ("study.toml", "years = 5", "years = 8", set()),
        ("study.toml", "budget = 40000", "budget = 20000", set()),
        (
            "candidates.csv",
            ",250,",
            ",300,",
            {"candidates", "candidate_sites", "cells", "ledger", "set_aside", "findings"},
        ),
    ],
)
def test_a_change_of_money_reruns_only_the_plan_and_the_report(copy, file, old, new, reread):
    copy.edit(file, old, new)
    assert {"portfolio", "report"} <= set(copy.build("report")) <= PLANNING | reread


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (
            "candidates.csv",
            ",250,",
            ",tbc,",
            "'rent' should hold a number of 0 or more, and has 'tbc', first in .*line 2",
        ),
        ("study.toml", "energy_cost = 0.2", "", "the sites have no income"),
        (
            "study.toml",
            "budget = 40000",
            "min_per_district = 6",
            "needs 12 sites, and sites = 10, which is the default",
        ),
        ("study.toml", "cost = 30000", "", "7 of the 7 candidates have no cost"),
        ("study.toml", "budget = 40000", "budget = 10000\nmin_per_district = 1", "together with budget = 10000"),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(copy, file, old, new, said):
    copy.edit(file, old, new)
    with pytest.raises(PetroError, match=said):
        copy.build("report")


@pytest.mark.slow
def test_under_the_verdict_none_only_coverage_and_the_networks_own_figures_stand(tmp_path, tiny_encoder):
    project = town(tmp_path, tiny_encoder, shuffled=True)
    assert project.sql("SELECT skill FROM verdict") == [("none",)] and project.sql("FROM portfolio") == []
    assert project.sql("SELECT count(npv) FROM business_cases") == [(0,)]
    assert project.sql("SELECT sum(population), sum(within_reach_after - within_reach) FROM coverage") == [(49_500, 0)]
    assert project.sql("SELECT count(*), count(*) FILTER (why LIKE '%promise%') FROM network") == [(30, 0)]
    assert "there is no plan for demand or money" in (reports(project) / "report.html").read_text()
    project.edit("study.toml", 'objective = "npv"', 'objective = "coverage"')
    project.build("report")
    assert project.sql("SELECT builds, npv, demand_added, people_reached > 0 FROM plan_totals") == [
        (4, None, None, True)
    ]


@pytest.mark.slow
def test_candidates_that_cannot_be_rated_give_a_report_with_no_plan(copy):
    copy.write("candidates.csv", "candidate_id,lon,lat\nnowhere,{},{}".format(*at(1000, 1000)))
    copy.edit("study.toml", "expansion_cost = 3000", "")
    copy.build("report")
    assert copy.sql("SELECT evidence FROM candidate_scores") == [("no_data",)] and copy.sql("FROM business_cases") == []
    assert "No site qualifies" in (reports(copy) / "report.html").read_text()


def test_each_action_has_the_reasons_and_the_likes_of_its_own_design(planned):
    plan = planned.table("portfolio").merge(planned.table("portfolio_reasons"))
    study, listed = open_study(lake=planned.lake), planned.table("candidates").set_index("candidate_id")
    said = ["place_name", "reasons", "similar_1", "similar_2", "similar_3"]
    for _, row in plan.query("action == 'build'").iterrows():
        assert study.rate(listed.loc[[row["site"]]], row["design"])[said].iloc[0].tolist() == row[said].tolist()
    grown = plan.query("action == 'expand'")
    assert grown["reasons"].str.contains("busiest").all() and (grown["similar_1"] != grown["station_id"]).all()


@pytest.mark.slow
def test_one_site_with_no_cost_is_named_and_hides_no_other_sites_money(copy):
    copy.edit("study.toml", 'budget = 40000\nobjective = "npv"', "sites = 20")
    copy.write("candidates.csv", pd.read_csv(copy.folder / "candidates.csv").assign(ports=[2, *[None] * 6]))
    copy.build("report")
    said = words_of(reports(copy) / "report.html")
    assert (
        "for want of a cost or a price at 1 site" in said and "Give a cost to C10," in said and "Pays back in" in said
    )
    assert map_of(reports(copy) / "report.html")["tables"]["candidates"]["own"].tolist() == [True] + [False] * 6


def test_candidates_are_rated_and_said_to_be_ready_before_any_cell_is(planned):
    made = {
        name: planned.store.current(name, "2023-Q3").record["created"]
        for name in ("candidate_scores", "cell_surroundings", "prompts", "model_trees")
    }
    assert min(made, key=made.get) == "candidate_scores"
    with progress_bars(planned.store.folder), mock.patch.object(Bars, "say") as say:
        progress.listener().finished("candidate_scores", "2023-Q3", 7)
    said, _, command = say.call_args.args[0].partition(": petro ")
    assert said.startswith("The 7 candidates' ratings are ready") and "C10" in planned.petro(*shlex.split(command))

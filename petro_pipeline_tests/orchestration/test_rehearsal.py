"""`petro check` and `petro run` agree."""

import re
from types import SimpleNamespace

import pandas as pd
import pytest

from petro_pipeline.orchestration.cost import FIXED, FOR_A_MILLION, Cost
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.study.study_file import load_study

BUDGET = "[portfolio]\nbudget = 1000\n"


def appended(name, text):
    return lambda project: project.write(name, (project.folder / name).read_text() + text)


def header_only(name):
    return lambda project: project.write(name, (project.folder / name).read_text().partition("\n")[0])


def uncosted(project):
    project.write("candidates.csv", "candidate_id,lon,lat,cost\na,114.3,30.8,5\nb,114.31,30.8,\n")
    appended("study.toml", f'{BUDGET}[candidates]\npath = "candidates.csv"\n')(project)


def too_few_in_service(project):
    lines = (project.folder / "sessions.csv").read_text().splitlines()
    project.write(
        "sessions.csv", "\n".join(line for line in lines if line[:2] < "S2" or line[0] > "S" or "-01 " in line)
    )


def wordy(project):
    features = [f"feature_{n}" for n in range(30)]
    places = pd.read_csv(project.folder / "stations.csv")
    project.write("layer.csv", places.assign(**dict.fromkeys(features, places.index * 123)))
    appended("study.toml", f'[[layers]]\npath = "layer.csv"\nfeatures = {features}\n')(project)


APRIL = "".join(f"S{n % 6},2023-04-0{1 + n % 8} 10:{n:02},2023-04-0{1 + n % 8} 12:00,{n - 22}\n" for n in range(50))
APRIL_ONLY = {"one faulty quarter": "2023-Q2"}
MISTAKES = {
    "no stations": (header_only("stations.csv"), r"\[stations\] has no rows"),
    "no sessions": (header_only("sessions.csv"), "no row|No row"),
    "too few for the folds": (lambda project: project.edit("study.toml", "folds = 3", "folds = 7"), "7 folds"),
    "too few in service": (too_few_in_service, "2 have been in service"),
    "a budget and no cost": (appended("study.toml", BUDGET), "site_cost"),
    "a candidate with no cost": (uncosted, "1 of the 2 candidates"),
    "a prompt too long": (wordy, "the encoder takes 128"),
    "one faulty quarter": (appended("sessions.csv", APRIL), "22 negative_energy"),
    "no encoder": (
        lambda project: project.edit("study.toml", '[encoder]\nname = "', '[encoder]\nname = "." # '),
        "lacks",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_what_stops_a_run_stops_it_before_training_and_is_a_problem_in_check(project, tiny_encoder, mistake):
    change, message = MISTAKES[mistake]
    change(project.with_network(6, 20, tiny_encoder))
    failed = {
        quarter: outcome
        for quarter, outcome in project.run(
            "model_roberta" if "prompt" in mistake else "report", APRIL_ONLY.get(mistake)
        ).items()
        if outcome.failures
    }
    assert re.search(message, " ".join(each for outcome in failed.values() for each in outcome.failures))
    assert not {*failed} & {*project.store.quarters()}
    assert not any(name.startswith("model_") for outcome in failed.values() for name in outcome.built)
    assert re.search(message, " ".join(project.check().problems))


def test_faults_in_a_quarter_that_never_runs_are_no_problem(project, tiny_encoder):
    project.with_network(6, 20, tiny_encoder)
    project.write("2023-Q3/pois.csv", (project.folder / "pois.csv").read_text())
    project.write("2022-Q1/pois.csv", "lon,lat\n" + "0,0\n" * 30)
    project.edit("study.toml", "pois.csv", "{quarter}/pois.csv")
    assert [outcome.failures for outcome in project.run("station_sites").values()] == [[]]
    checked = project.check()
    assert (checked.problems, checked.lacks) == ([], None)
    assert re.search(r"roughly \d+ s to the planner's report.* about 2 GB of memory", checked.cost)


def test_a_study_that_is_still_being_put_together_is_told_what_it_lacks(project):
    checked = project.with_sessions(["A,2023-07-05 10:00,2023-07-05 11:00,10"]).check()
    assert (checked.problems, checked.lacks) == ([], "stations in 5 cells, one for each fold")


def test_the_cost_grows_with_the_cells_and_less_where_only_candidates_get_designs():
    def cost(**rows):
        return Cost(load_study(None), {name: SimpleNamespace(rows=count) for name, count in rows.items()})

    town, country, listed = cost(cells=5000), cost(cells=10**6), cost(cells=10**6, candidates=40)
    assert town.seconds(RECIPES) + 60 < listed.seconds(RECIPES) < country.seconds(RECIPES) - 60
    assert town.memory_gb + 1 < country.memory_gb
    assert {step for rates in (FIXED, *FOR_A_MILLION.values()) for step in rates} <= RECIPES.keys()

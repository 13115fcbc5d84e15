import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from petro_pipeline.siting.calibration import calibrate
from petro_pipeline.siting.verdict import judge, skill_of
from petro_pipeline_tests.siting.networks import places
from petro_pipeline_tests.support import at


def verdict_on(sites, place, overall, in_districts=None):
    hidden = sites.assign(actual=sites["demand"], demand_low=100, demand_high=300, score_like=place, score_place=place)
    hidden = hidden.assign(**dict.fromkeys(("score", "score_hardware", "score_operator"), overall), like=sites["ports"])
    districts = hidden.assign(scheme="districts", score_like=place if in_districts is None else in_districts)
    return judge(
        pd.concat([hidden.assign(scheme="cells"), districts]), sites, "kWh", 0, False, {}, with_words=False
    ).iloc[0]


@pytest.mark.parametrize(
    ("low", "skill"), [(-0.1, "none"), (0, "none"), (0.01, "weak"), (0.199, "weak"), (0.2, "useful")]
)
def test_the_verdicts_thresholds(low, skill):
    assert skill_of(low) == skill


def test_the_verdicts_numbers():
    sites = places(300, 0, ports=2).assign(demand=lambda rows: rows["demand"].round(-2))
    score = sites["shops:300m"] + sites["parks:300m"] + sites.index / 1000
    verdict = verdict_on(sites, score, score, -score)
    assert verdict["rank_correlation"] == pytest.approx(spearmanr(score, sites["demand"]).statistic)
    assert (verdict["skill"], verdict["district_skill"]) == ("useful", "none")
    lift = sites["demand"][score.nlargest(30).index].mean() / sites["demand"].mean()
    assert verdict["top_tenth_lift"] == pytest.approx(lift, rel=0.02)


def test_knowing_the_hardware_is_no_skill_in_choosing_a_place_and_a_harder_test_earns_no_better_word():
    sites = places(300, 0, ports=[2, 20] * 150).assign(demand=lambda rows: rows["demand"] * rows["ports"] ** 2)
    by_size = sites["ports"] + np.random.default_rng(0).random(300)
    verdict = verdict_on(sites, by_size, by_size, in_districts=sites["demand"])
    assert verdict["overall_rank_correlation"] > 0.7 and verdict["district_rank_correlation"] > 0.99
    assert (verdict["skill"], verdict["district_skill"]) == ("none", "none")


def test_calibration_counts_each_kind():
    hidden = pd.DataFrame({"ports": [1, 2, 2], "dc_ports": [1, 0, 0], "power_kw": [50, 7, 7], "actual": [9, 9, 1]})
    hidden = hidden.assign(demand=[8, 4, 3], demand_mean=[10, 5, 4], demand_low=2, demand_high=12)
    found = calibrate(hidden).set_index("kind")[["stations", "coverage", "estimated_total", "real_total"]]
    assert found.loc[["slow", "under 10 kW", "2 ports"]].to_numpy().tolist() == [[2, 0.5, 9, 10]] * 3
    assert found.loc[["fast", "1 port", "top tenth"]].to_numpy().tolist() == [[1, 1, 10, 9]] * 3


@pytest.mark.slow
def test_a_merged_charger_with_one_bad_row_is_not_counted_as_unplaced(project, tiny_encoder):
    project.with_network(6, 4, tiny_encoder).edit("study.toml", "[sessions]", "merge_m = 30\n[sessions]")
    project.append("stations.csv", "twin,{},{}\ntwin,,\nlost,,\n".format(*at(5)))
    project.build("verdict")
    assert "also has 1 ids with no usable position" in project.table("verdict")["sentence"].item()

import numpy as np
import pytest

from petro_pipeline.planning.cases import expected
from petro_pipeline.planning.risk import Scenarios
from petro_pipeline.planning.sensitivity import sensitivities
from petro_pipeline_tests.planning.made_up import actions, assumed

APART, TOGETHER = np.arange(16) * 30_000, np.arange(16) * 10
# A lognormal with this median and 80% range has a mean of 100 × exp((ln 2 / 1.2816)² / 2).
SPREAD = {"demand": 100.0, "demand_low": 50.0, "demand_high": 200.0}
MEAN = 115.75


def width(metres, **given):
    ranges = Scenarios(assumed(**given), 0).together(actions(metres, MEAN, **SPREAD))
    return ranges["npv_high"] - ranges["npv_low"]


def test_one_sites_range_and_chance_of_loss_follow_its_demand():
    each_kwh = 73 * (1 / 1.1 + 1 / 1.21 + 1 / 1.331)
    ranges = Scenarios(assumed(), 0).each(actions([0], MEAN, **SPREAD, cost=100 * each_kwh)).iloc[0]
    assert ranges[["npv_low", "npv_high"]].tolist() == pytest.approx([-50 * each_kwh, 100 * each_kwh], rel=0.01)
    assert ranges["chance_of_loss"] == pytest.approx(0.5, abs=0.01)
    assert ranges["payback_low"] == pytest.approx(each_kwh / 146, rel=0.01)


def test_errors_cancel_only_between_sites_that_are_far_apart():
    one = width([0])
    assert width(APART, nearby_correlation=0.9) == pytest.approx(4.4 * one, rel=0.08)
    assert width(TOGETHER, nearby_correlation=0.9) > 14 * one


def test_the_market_moves_all_sites_together():
    sure, scenarios = actions(APART, 100.0), Scenarios(assumed(market_swing=0.2), 0)
    one, whole = scenarios.each(sure[:1]).iloc[0], scenarios.together(sure)
    assert one["npv_high"] > 1.5 * one["npv_low"] and whole["npv_low"] == pytest.approx(16 * one["npv_low"])


def test_a_site_that_is_never_used_loses_its_costs_and_never_pays_back():
    ranges = Scenarios(assumed(), 0).each(actions([0], 100.0, chance_of_use=0.85)).iloc[0]
    assert ranges[["chance_of_loss", "npv_low"]].tolist() == pytest.approx([0.15, -1000]) and np.isnan(
        ranges["payback_high"]
    )


def test_the_widest_swing_comes_first_and_what_has_no_bearing_is_left_out():
    plan = expected(actions([0], 100.0, cost=400_000), assumed())
    table = sensitivities(plan, assumed(), 0)
    assert table.iloc[0][["factor", "at_low"]].tolist() == [
        "The cost to build",
        pytest.approx(plan["npv"].item() + 100_000),
    ]
    assert "Running costs and rent" not in table["factor"].tolist()


@pytest.mark.parametrize("mean", [300.0, 800.0, 1500.0])
def test_the_expected_npv_is_the_mean_of_the_scenarios_though_the_ports_fill(mean):
    given, spread = (
        assumed(years=10, growth=0.1, market_swing=0.15),
        {"demand_low": 0.3 * mean, "demand_high": 2 * mean},
    )
    site, scenarios = actions([0], mean, capacity=1056.0, cost=0.0, **spread), Scenarios(given, 0, 20_000)
    cash, _ = scenarios.outcomes(site, scenarios.errors(site), np.zeros((20_000, 1)))
    assert expected(site, given)["npv"].item() == pytest.approx(np.mean(cash @ 1.1 ** -np.arange(11)), rel=0.02)

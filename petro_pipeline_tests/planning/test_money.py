import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from petro_pipeline.geo.distance import in_space
from petro_pipeline.planning import money
from petro_pipeline.planning.actions import builds, expansions, with_terms
from petro_pipeline.planning.cases import business_cases, expected
from petro_pipeline.planning.overlap import around
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.study.settings import Design
from petro_pipeline_tests.planning.made_up import NO_POLYGONS, actions, assumed, places
from petro_pipeline_tests.support import at

NO_CANDIDATES = pd.DataFrame(columns=["candidate_id", "ports", "price", "cost", "extra_cost", "running_cost", "rent"])


def test_a_case_worked_on_paper():
    # 100 kWh a day at 0.20 earns 7,300 a year: half of that at first, then 8,030 and 8,833, less 1,000 each year.
    site = actions([0], 100.0, cost=10_000, running_cost=700, rent=300, order=1)
    given = assumed(first_year_share=0.5, growth=0.1)
    flows, case = money.cash_flows(site, given), business_cases(site, given, 0, Workers()).iloc[0]
    assert flows["demand"].tolist() == pytest.approx([0, 18_250, 40_150, 44_165])
    assert flows["revenue"].tolist() == pytest.approx([0, 9125, 20_075, 22_082.5])
    assert flows["cash"].tolist() == pytest.approx([-10_000, 2650, 7030, 7833])
    assert case["npv"] == pytest.approx(-10_000 + 2650 / 1.1 + 7030 / 1.21 + 7833 / 1.331)
    assert case["payback_years"] == pytest.approx(2 + 320 / 7833)
    assert np.polyval([7833, 7030, 2650, -10_000], 1 / (1 + case["irr"])) == pytest.approx(0, abs=1e-3)
    # Costs are worth 12,486.85 today, and each daily kWh 73 × (0.5 / 1.1 + 1 / 1.1 + 1 / 1.1) = 165.91.
    assert case["break_even"] == pytest.approx(12_486.85 / 165.909, rel=1e-5)


def test_only_new_custom_at_a_site_that_is_used_counts():
    case = expected(actions([0], 100.0, shared=0.5, chance_of_use=0.9), assumed(diversion=0.8))
    assert case["demand_added"].item() == pytest.approx(100 * 0.9 * 0.6)


def test_growth_stops_at_what_the_ports_can_deliver():
    flows = money.cash_flows(actions([0], 100.0, capacity=160.0, order=1), assumed(growth=0.5))
    assert (flows["demand"] / 365).tolist() == [0, 100, 150, 160]


@given(st.floats(-0.5, 0.9), st.floats(1000, 40_000), st.floats(0.1, 1))
def test_the_npv_is_nothing_at_the_break_even_or_negative_at_any_demand(growth, cost, first_year):
    site, terms = actions([0], 1.0, cost=cost, capacity=150.0), assumed(growth=growth, first_year_share=first_year)
    if np.isnan(needed := money.break_even(site, terms).item()):
        assert money.npv_of(site.assign(demand_mean=150.0), terms) < 0
    else:
        assert money.npv_of(site.assign(demand_mean=needed), terms) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("cash", "years"),
    [([-100, 50, 50, 50], 2), ([-100, 10, 10], 10), ([-100, 5, -5], np.inf), ([-10, 20, -30, 40], 2.5), ([0, 5], 0)],
)
def test_payback(cash, years):
    assert money.payback(np.array([cash], float)).item() == pytest.approx(years)


def far_station(**columns):
    return places([90_000], **{"station_id": "S", "actual": 50.0, "publish": True} | columns)


@pytest.mark.parametrize(
    ("price", "given", "income"),
    [
        (0.6, {"energy_cost": 0.2, "margin": 9, "slow_price": 9}, [0.6, 0.2]),
        (0.6, {"margin": 0.15}, [0.15, 0]),
        (np.nan, {"energy_cost": 0.2, "slow_price": 0.45}, [0.45, 0.2]),
        (0.6, {}, [np.nan, np.nan]),
        (0.6, {"energy_cost": 0.2, "load_factor": 0.5}, [0.6 * 5.5, 0.2 * 5.5]),
        (np.nan, {"margin": 2, "load_factor": 0.5}, [2, 0]),
    ],
)
def test_where_the_income_comes_from(price, given, income):
    site = with_terms(actions([0], 10.0, price=price), far_station(), assumed(**given)).iloc[0]
    assert [site["unit_price"], site["unit_cost"]] == pytest.approx(income, nan_ok=True)
    assert site["capacity"] == (48 if "load_factor" in given else 528)


def test_a_site_shares_custom_with_stations_in_use_and_never_more_than_they_sell():
    stations = places([0, 30_000, 60_000], station_id=list("ABC"), actual=[500.0, 0, 10], publish=True)
    sites = with_terms(actions([0, 30_000, 60_000], 100.0, price=1.0), stations, assumed())
    assert sites["shared"].tolist() == pytest.approx([0.5, 0, 0.1])


def test_a_private_station_does_not_show_in_the_figures_of_a_site_beside_it():
    site = with_terms(actions([90_100], 100.0, price=1.0), far_station(publish=False), assumed())
    assert site[["crowding", "shared"]].values.tolist() == [[0, 0]]


@pytest.mark.parametrize(("costs", "planned"), [([], "typical"), ([None], "a"), ([5, None], "typical"), ([5, 9], "a")])
def test_designs_are_weighed_only_where_each_has_a_cost(tmp_path, costs, planned):
    designs = [Design(name=name, ports=2, cost=cost) for name, cost in zip("ab", costs, strict=False)]
    actions([0], 10.0, design="a").to_parquet(scores := tmp_path / "scores")
    assert pd.concat(builds(designs, scores, scores, NO_CANDIDATES, assumed()))["design"].tolist() == [planned]


def test_a_candidate_of_its_own_design_does_not_run_for_free_and_an_extra_cost_adds_to_any(tmp_path):
    designs = [
        Design(name="slow", ports=2, power_kw=7, cost=10, running_cost=900),
        Design(name="rapid", ports=1, power_kw=50, cost=40, running_cost=2500),
    ]
    scores = actions([0, 1], 10.0, design=["its own", "slow"], dc_ports=[2.0, 0], power_kw=[50.0, 7])
    quotes = pd.DataFrame({"candidate_id": ["C0", "C1"], "cost": 70.0, "extra_cost": 5.0}).reindex(
        columns=NO_CANDIDATES.columns
    )
    scores.to_parquet(path := tmp_path / "scores")
    found = with_terms(pd.concat(builds(designs, path, path, quotes, assumed())), far_station(), assumed())
    assert found[["cost", "running_cost"]].values.tolist() == [[75, 5000], [15, 900]]


def test_an_expansion_adds_like_ports_at_a_busy_public_station():
    network = places([0, 1, 2, 3], station_id=["busy", "quiet", "private", "fast"], actual=200.0, ports=2.0)
    network = network.assign(dc_ports=[0, 0, 0, 2.0], power_kw=[11.0, 11, 11, 50], price=np.nan, cell_id="c")
    network = network.assign(advice=["expand", "keep", "expand", "expand"], publish=[True, True, False, True])
    designs = [Design(name="pair", ports=2, power_kw=11, expansion_cost=70), Design(name="new", ports=2, power_kw=50)]
    offered = expansions(designs, network, NO_POLYGONS, assumed(expansion=np.log2(1.2)))
    assert offered[["site", "design", "cost", "demand_mean"]].values.tolist() == [
        ["busy", "pair", 70, pytest.approx(40)]
    ]


def test_overlaps_found_a_block_at_a_time_are_those_of_every_pair():
    random = np.random.default_rng(0)
    places, stations = (
        pd.DataFrame([at(*each) for each in random.uniform(0, 40_000, (count, 2))], columns=["lon", "lat"])
        for count in (300, 50)
    )
    metres = np.linalg.norm(in_space(places)[:, None] - in_space(stations), axis=2)
    plain = np.where(metres <= 6000, np.exp(-metres / 1000), 0)
    crowding, custom = around(places, stations.assign(demand=range(50)), 1000)
    assert crowding == pytest.approx(plain.sum(axis=1)) and custom == pytest.approx(plain @ range(50))
    assert not np.any(around(places, stations[:0].assign(demand=0), 1000))

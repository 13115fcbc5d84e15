import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal, spearmanr
from sklearn.ensemble import ExtraTreesRegressor

from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting import storage
from petro_pipeline.siting.blend import blend_weights
from petro_pipeline.siting.designs import completed, never_built, on_offer
from petro_pipeline.siting.estimator import _scores
from petro_pipeline.siting.forest import Forest
from petro_pipeline.siting.gaussian_process import _Group
from petro_pipeline.siting.map_models import Learned, MapParts
from petro_pipeline.siting.ranges import Ranges
from petro_pipeline.siting.reasons import reasons
from petro_pipeline.siting.resemblance import is_unlike, most_similar
from petro_pipeline.siting.scale import DemandScale
from petro_pipeline_tests.siting.networks import places


def estimates(stations, *sites):
    parts = MapParts(stations).fit(0)
    found = [parts.scale.demand(parts.predict(parts.view(each)).mean(axis=1)) for each in sites]
    return found if len(sites) > 1 else found[0]


def test_an_incredible_station_lifts_its_neighbourhood_no_more_than_a_merely_busy_one():
    busy, incredible = places(120, 0), places(120, 0)
    busy.loc[0, "demand"], incredible.loc[0, "demand"] = 1.1 * busy["demand"].max(), 1e9
    beside = places(30, 1).assign(lon=busy["lon"][0] + 0.006, lat=busy["lat"][0], cell_id="beside")
    assert estimates(incredible, beside) == pytest.approx(estimates(busy, beside), rel=0.05)
    assert MapParts(incredible).fit(0).scale.demand(np.array([9.0])) < 100 * busy["demand"].max()


def test_a_big_station_is_not_mistaken_for_a_good_place():
    stations = places(200, 0).assign(ports=lambda rows: np.where(rows["parks:300m"] + 20 * (rows.index % 3) > 50, 8, 2))
    stations["demand"] *= stations["ports"]
    sites = places(200, 1)
    small, big = estimates(stations, sites.assign(ports=2), sites.assign(ports=8))
    assert abs(spearmanr(small / sites["shops:300m"], sites["parks:300m"]).statistic) < 0.2
    assert np.median(big / small) == pytest.approx(4, rel=0.15)


def test_power_need_follow_no_power_law():
    worth = {7: 1, 22: 1.2, 50: 3.3}
    stations = places(450, 0, ports=1, power_kw=[*worth] * 150)
    stations["demand"] *= stations["power_kw"].map(worth)
    slow, middle, rapid = estimates(stations, *(places(100, 1, ports=1, power_kw=power) for power in worth))
    assert [np.median(middle / slow), np.median(rapid / slow)] == pytest.approx([1.2, 3.3], rel=0.15)


def test_fast_and_slow_stations_may_want_different_places():
    stations = places(400, 0, ports=1, power_kw=[7, 50] * 200)
    stations["demand"] *= (stations["parks:300m"] / stations["shops:300m"]).where(stations["power_kw"] == 50, 1)
    sites = places(100, 1, ports=1)
    slow, fast = estimates(stations, sites.assign(power_kw=7), sites.assign(power_kw=50))
    for found, (matters, does_not) in ((slow, ("shops", "parks")), (fast, ("parks", "shops"))):
        assert spearmanr(found, sites[f"{matters}:300m"])[0] > spearmanr(found, sites[f"{does_not}:300m"])[0] + 0.4


def test_an_operator_counts_however_it_is_spelt_and_a_new_or_unknown_one_lies_between():
    stations = places(300, 0, operator=["Good Ltd", "Poor", None] * 100)
    stations["demand"] *= stations["operator"].map({"Good Ltd": 4, "Poor": 1}).fillna(0.2)
    named = [places(50, 1, operator=name) for name in ("Good Ltd", "GOOD LTD.", "Poor", "Newcomer", None)]
    good, respelt, poor, new, unknown = estimates(stations, *named)
    assert (good == respelt).all() and 3 < np.median(good / poor) < 5.5
    assert ((poor < new) & (new < good) & (poor < unknown) & (unknown < good)).all()
    assert [MapParts(stations).fit(0).is_new_operator(each[:1]).item() for each in named[1::2]] == [False, True]


def test_hardware_that_is_not_given_is_that_of_like_stations_and_a_strange_design_is_known_as_such():
    stations = places(8, 0, ports=[2] * 5 + [1] * 3, power_kw=[7] * 5 + [50] * 3, dc_ports=[0] * 5 + [1] * 3)
    asked = pd.DataFrame({"ports": [None, None, 12, 2], "power_kw": [None, 50, 7, 350]})
    whole = completed(asked, stations)
    assert whole.to_numpy().tolist() == [[2, 0, 7], [1, 1, 50], [12, 0, 7], [2, 2, 350]]
    assert never_built(whole, stations).tolist() == [False, False, True, True]
    assert on_offer([], stations)["design"].tolist() == ["2 ports, 7 kW", "1 port, fast, 50 kW"]


def test_what_is_given_of_a_design_stands_and_the_rest_fits_its_speed():
    stations = places(8, 0, ports=[4] * 5 + [1] * 3, power_kw=[7] * 5 + [50] * 3, dc_ports=[0] * 5 + [1] * 3)
    asked = pd.DataFrame({"ports": [4, 1, None], "dc_ports": [2, 0, 4]})
    assert completed(asked, stations).to_numpy().tolist() == [[4, 2, 50], [1, 0, 7], [4, 4, 50]]


def test_a_network_that_gives_power_and_no_ports():
    stations = places(300, 0, power_kw=[22, 22, 50] * 100, dc_ports=[0, 0, np.nan] * 100)
    stations["demand"] *= stations["power_kw"]
    asked = pd.DataFrame({"ports": [None, None, 2, None], "power_kw": [22, 50, 50, 350]})
    assert never_built(completed(asked, stations), stations).tolist() == [False, False, False, True]
    assert on_offer([], stations)["design"].tolist() == ["22 kW", "50 kW"]
    slow, fast = estimates(stations, places(30, 1, power_kw=22), places(30, 1, power_kw=50, ports=2))
    assert np.median(fast / slow) == pytest.approx(50 / 22, rel=0.2)


def test_a_private_stations_own_hardware_is_neither_offered_nor_lent():
    stations = places(5, 0, ports=[2] * 4 + [13], dc_ports=[0] * 4 + [13], power_kw=[7] * 4 + [175])
    stations.loc[4, "publish"] = False
    assert on_offer([], stations)["design"].tolist() == ["2 ports, 7 kW"]
    assert completed(pd.DataFrame({"power_kw": [175]}), stations)["ports"].item() == 2


def test_neighbours_results_never_come_from_the_sites_own_cell():
    stations = places(60, 0)
    parts = MapParts(stations).fit(0)
    before = parts.view(stations[:2]).nearby
    parts.learned.rest[stations["cell_id"] == stations["cell_id"][0]] += 100
    assert (parts.view(stations).nearby[0] == before[0]).all() and parts.view(stations).nearby.max() > 5


def explained(stations, sites):
    parts = MapParts(stations).fit(0)
    demand = parts.scale.demand(parts.predict(parts.view(sites))[:, 1:].mean(axis=1))
    return reasons(parts, np.array([0, 0, 0.5, 0.5]), sites, demand)


def test_a_reason_is_a_fact_that_is_unusual_with_what_it_changes():
    stations = places(300, 0, ports=[2, 2, 8] * 100)
    stations["demand"] *= stations["ports"]
    usual = round(np.expm1(np.log1p(stations["shops:300m"]).mean()))
    sites = places(4, 1).assign(**{"shops:300m": [2 * usual, usual / 2, usual, usual]}, ports=[None, None, None, 8])
    rich, poor, middling, large = explained(stations, sites)
    assert 40 < int(re.match(r"more shops nearby than usual \(\+(\d+)%\)", rich)[1]) < 120
    assert 25 < int(re.match(r"fewer shops nearby than usual \(-(\d+)%\)", poor)[1]) < 60
    assert "shops" not in middling and "ports" not in middling
    assert 200 < int(re.match(r"8 ports in place of the typical 2 ports \(\+(\d+)%\)", large)[1]) < 400


def test_no_reason_contradicts_itself():
    said = "; ".join(explained(places(150, 0), places(400, 1)))
    assert "do well for their design (+" in said and "do poorly for their design (-" in said
    assert not re.search(r"well for their design \(-|poorly for their design \(\+|about usual|PETRoberta", said)


def test_an_odd_place_is_marked_and_a_station_is_not_its_own_likeness():
    stations = places(150, 0)
    sites = places(2, 1).assign(**{"shops:300m": [58, 9000], "parks:300m": [30, 0]}, cell_id="unbuilt")
    found = most_similar(parts := MapParts(stations), sites.drop(columns="station_id"), Workers())
    twin = stations.set_index("station_id").loc[found["similar_1"][0]]
    assert twin["shops:300m"] > 50 and twin["demand"] == found["similar_1_demand"][0]
    assert is_unlike(parts, sites, Workers()).tolist() == [False, True]
    assert is_unlike(parts, sites.assign(lon=sites["lon"] + 0.25), Workers()).all()
    alike = most_similar(parts, stations, Workers()).filter(regex=r"\d$")
    assert alike.notna().all(axis=None) and not alike.eq(stations["station_id"], axis=0).any(axis=None)


def test_a_stored_fit_estimates_as_it_did(tmp_path):
    design = {"ports": [1, 2, 4] * 40, "operator": ["North Ltd", "South Ltd"] * 60, "name": ["Car park", "Hotel"] * 60}
    fitted, loaded, sites = (
        MapParts(places(120, 0, **design)).fit(0),
        MapParts(places(120, 0, **design)),
        places(120, 1, **design),
    )
    storage.save(Learned, fitted.learned, tmp_path / "fit")
    loaded.learned = storage.load(Learned, tmp_path / "fit")
    assert loaded.predict(loaded.view(sites)) == pytest.approx(fitted.predict(fitted.view(sites)), abs=1e-12)


def test_the_forest_is_scikit_learns_and_refuses_nodes_that_lead_astray():
    inputs, others = np.random.default_rng(0).normal(size=(2, 200, 6)).astype(np.float32)
    forest = Forest.fit(inputs, targets := inputs[:, 0] * inputs[:, 1], 7)
    plain = ExtraTreesRegressor(150, min_samples_leaf=3, max_features=0.33, random_state=7).fit(inputs, targets)
    assert forest.predict(others) == pytest.approx(plain.predict(others))
    for change in (
        {"children": forest.children * 2},
        {"children": forest.children * 0},
        {"feature": forest.feature + 6},
    ):
        with pytest.raises(ValueError, match="points outside"):
            replace(forest, **change)


def test_the_blend_finds_the_part_that_knows():
    parts = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), columns=["petroberta", "nearby", "trees"])
    assert blend_weights(parts, 0.7 * parts["nearby"] - parts["trees"]) == pytest.approx([0, 0.7, 0], abs=0.05)


def test_each_kind_of_station_has_its_own_range_and_mean():
    random, count = np.random.default_rng(0), 6000
    hardware = pd.DataFrame({"ports": 2, "dc_ports": [0, 2] * (count // 2), "power_kw": [7, 50] * (count // 2)})
    scores, known = random.normal(0, 0.7, count), np.zeros(count, bool)
    demand = 100 * np.exp(scores + random.normal(0, np.where(hardware["dc_ports"], 0.3, 0.9)))
    scale = DemandScale.fit(demand)
    ours = scale.score(100 * np.exp(scores))
    found = Ranges.fit(hardware, ours, known, scale.score(demand) - ours, scale)(hardware, ours, known)
    found = found.assign(real=demand.clip(max=scale.ceiling))
    for _, kind in found.groupby(hardware["power_kw"]):
        assert kind["real"].between(kind["demand_low"], kind["demand_high"]).mean() == pytest.approx(0.8, abs=0.02)
        assert kind["demand_mean"].sum() == pytest.approx(kind["real"].sum(), rel=0.05)


def test_no_range_ends_at_a_private_stations_own_demand():
    stations = places(30, 0).assign(demand=np.linspace(37, 242, 30))
    assert MapParts(stations).fit(0).scale.demand(np.array([-9, 9])) == pytest.approx([37, 242])
    stations.loc[[0, 29], "publish"] = False
    assert MapParts(stations).fit(0).scale.demand(np.array([-9, 9])) == pytest.approx([30, 300])


def test_designs_that_share_a_places_work_are_rated_as_each_is_alone():
    stations = places(
        150, 0, ports=[1, 2, 4] * 50, dc_ports=[0, 1] * 75, power_kw=[7, 50] * 75, operator=["North", "South"] * 75
    )
    stations["demand"] *= stations["ports"] * stations["power_kw"]
    parts, sites, weights = MapParts(stations).fit(0), places(40, 1), np.array([0, 0.2, 0.3, 0.5])
    designs = [{"ports": 1, "power_kw": 7}, {"ports": 4, "power_kw": 50, "operator": "South"}, {}]
    alone = [parts.predict(parts.view(sites.assign(**design))) @ weights[1:] for design in designs]
    assert pytest.approx(np.array(alone), abs=1e-12) == _scores(parts, weights, sites, designs).T


def test_a_groups_likelihood_and_its_slopes_are_the_plain_ones():
    random = np.random.default_rng(0)
    blocks, scores, weights = (
        [random.normal(size=(30, n)) for n in (2, 5)],
        random.normal(size=30),
        np.array([0.2, 0.1, 0.5]),
    )

    def plain(at):
        covariance = at[0] * blocks[0] @ blocks[0].T + at[1] * blocks[1] @ blocks[1].T + at[2] * np.eye(30)
        return -multivariate_normal(cov=covariance).logpdf(scores) - 15 * np.log(2 * np.pi)

    value, slopes = _Group(blocks, scores).cost(weights)
    assert value == pytest.approx(plain(weights)) and slopes == pytest.approx(approx_fprime(weights, plain), rel=1e-3)

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from petro_pipeline.siting.blend import Blend, error_range
from petro_pipeline.siting.explanation import reasons, resemblance
from petro_pipeline.siting.map_models import MapParts
from petro_pipeline.siting.verdict import judge, rank_correlations, skill_of
from petro_pipeline_tests.support import GRID, at


def places(count, seed):
    """Demand follows shops, and not parks."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame([at(*point) for point in random.uniform(0, 15_000, (count, 2))], columns=["lon", "lat"])
    rows = rows.assign(
        station_id=rows.index.astype(str),
        cell_id=GRID.cell_ids(rows["lon"], rows["lat"]),
        ports=np.nan,
        power_kw=np.nan,
    )
    rows["shops:300m"], rows["parks:300m"] = random.integers(1, 60, (2, count))
    return rows.assign(demand=rows["shops:300m"] * random.lognormal(2, 0.2, count))


def estimates(stations, sites):
    parts = MapParts(stations, 0)
    return parts.scale.demand(parts.predict(parts.view(sites)).mean(axis=1), sites)


def test_an_incredible_station_lifts_its_neighbourhood_no_more_than_a_merely_busy_one():
    busy, incredible = places(120, 0), places(120, 0)
    busy.loc[0, "demand"], incredible.loc[0, "demand"] = 1.1 * busy["demand"].max(), 1e9
    beside = places(30, 1).assign(lon=busy["lon"][0] + 0.006, lat=busy["lat"][0], cell_id="beside")
    assert estimates(incredible, beside) == pytest.approx(estimates(busy, beside), rel=0.05)
    assert MapParts(incredible, 0).scale.demand(np.array([9.0]), beside[:1]) < 100 * busy["demand"].max()


def test_a_big_station_is_not_mistaken_for_a_good_place():
    stations = places(200, 0).assign(ports=lambda rows: np.where(rows["parks:300m"] + 20 * (rows.index % 3) > 50, 8, 2))
    stations["demand"] *= stations["ports"]
    sites = places(200, 1)
    assert abs(spearmanr(estimates(stations, sites) / sites["shops:300m"], sites["parks:300m"]).statistic) < 0.2
    assert estimates(stations, sites.assign(ports=8)) / estimates(stations, sites.assign(ports=2)) == pytest.approx(
        4, rel=0.1
    )


def test_neighbours_results_never_come_from_the_sites_own_cell():
    stations = places(60, 0)
    parts = MapParts(stations, 0)
    before = parts.view(stations[:1]).nearby
    parts.scores[stations["cell_id"] == stations["cell_id"][0]] += 100
    assert (parts.view(stations[:1]).nearby == before).all()


def test_the_reasons_name_what_matters_and_an_odd_place_is_marked():
    stations, sites = (
        places(150, 0),
        places(2, 1).assign(**{"shops:300m": [58, 9000], "parks:300m": [30, 0]}, cell_id="unbuilt"),
    )
    parts = MapParts(stations, 0)
    view = parts.view(sites)
    said = reasons(parts, view, np.column_stack([np.zeros(2), parts.predict(view)]), np.full(4, 0.25))
    assert said[0].startswith("shops high (raises)")
    found = resemblance(parts, sites, pd.Series(True, stations["station_id"]))
    twin = stations.set_index("station_id").loc[found["similar_1"][0]]
    assert (
        found["unlike"].tolist() == [False, True]
        and twin["shops:300m"] > 50
        and twin["demand"] == found["similar_1_demand"][0]
    )
    remote = resemblance(parts, sites.assign(lon=sites["lon"] + 0.25), pd.Series(True, stations["station_id"]))
    assert remote["unlike"].all()


def test_the_blend_finds_the_part_that_knows():
    parts = np.random.default_rng(0).normal(size=(2000, 3))
    assert Blend.fit(parts, 0.7 * parts[:, 1] - parts[:, 2]).weights == pytest.approx([0, 0.7, 0], abs=0.05)


def test_the_range_holds_four_in_five():
    assert error_range(np.random.default_rng(0).normal(size=20_000)) == pytest.approx((-1.2816, 1.2816), abs=0.03)


@pytest.mark.parametrize(
    ("low", "skill"), [(-0.1, "none"), (0, "none"), (0.01, "weak"), (0.199, "weak"), (0.2, "useful")]
)
def test_the_verdicts_thresholds(low, skill):
    assert skill_of(low) == skill


def test_the_verdicts_numbers():
    hidden = places(300, 0).assign(
        actual=lambda rows: rows["demand"].round(-2), size_factor=1.0, demand_low=100, demand_high=300
    )
    hidden["score"] = hidden["shops:300m"] + hidden["parks:300m"] + hidden.index / 1000
    assert rank_correlations(hidden, "score", 0)[0] == pytest.approx(
        spearmanr(hidden["score"], hidden["actual"]).statistic
    )
    verdict = judge(
        pd.concat([hidden.assign(scheme="cells"), hidden.assign(scheme="districts", score=-hidden["score"])]),
        "kWh",
        0,
        False,
        {},
    ).iloc[0]
    assert (verdict["skill"], verdict["district_skill"]) == ("useful", "none")
    assert verdict["top_tenth_lift"] == pytest.approx(
        hidden.nlargest(30, "score")["actual"].mean() / hidden["actual"].mean(), rel=0.02
    )

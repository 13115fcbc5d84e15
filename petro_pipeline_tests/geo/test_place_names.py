import pandas as pd
import pytest

from petro_pipeline.geo.place_names import find_named_places, place_names

NONE = pd.DataFrame({"name": [], "lon": [], "lat": []})


def named(lon, lat, stations=NONE):
    places = pd.DataFrame({"lon": [lon], "lat": [lat]})
    return place_names(places, find_named_places(places, stations)).item()


@pytest.mark.parametrize(
    ("lon", "lat", "name"),
    [
        (-5.16, 57.897, "Ullapool"),
        (-5.16, 57.92, "2.4 km north of Ullapool"),
        (-5.0, 57.81, "14 km south-east of Ullapool"),
        (-3.45, 56.395, "1.1 km west of central Perth"),
    ],
)
def test_a_place_is_named_from_its_nearest_town(lon, lat, name):
    assert named(lon, lat) == name


@pytest.mark.parametrize(
    ("names", "landmark"),
    [
        (["Shore Street 12."], "Near Shore Street 12, "),
        (["Pier, Ullapool"], "Near Pier, "),
        (["光谷广场"], "Near 光谷广场, "),
        (["NL | BP 0CI1T"], ""),
        (["CP-51234"], ""),
        (["Car park", "Car park"], ""),
        ([None], ""),
    ],
)
def test_a_station_close_by_lends_its_name_if_that_tells_a_reader_where(names, landmark):
    stations = pd.DataFrame({"name": names, "lon": -5.16, "lat": 57.898})
    assert named(-5.16, 57.897, stations) == f"{landmark}Ullapool"
    assert named(-5.16, 57.92, stations) == "2.4 km north of Ullapool"

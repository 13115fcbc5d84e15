import json

import pytest
import shapely

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.support import at

SESSION = ["A,2023-07-01 10:00,2023-07-01 11:00,5"]
JOIN = '[[stations.joins]]\npath = {}\non = {{ Postcode = "code" }}'


def by_postcode(project, paths='"codes.csv"'):
    project.with_sessions(SESSION).describe("sessions", "stations", more=JOIN.format(paths))
    project.write("stations.csv", "station_id,Postcode,name\nA,eh8 9LN,Ours\nB,G11AA,Also ours\n")
    return project


def test_keys_match_whatever_their_case_and_spacing_and_our_columns_win(project):
    project.write("codes.csv", "CODE;lon;lat;Name\nEH89LN;10,5;53,5;Theirs\nG1 1AA;10,6;53,5;Theirs\n")
    assert by_postcode(project).read("stations", "station_id", "lon", "name") == [
        ("A", 10.5, "Ours"),
        ("B", 10.6, "Also ours"),
    ]


def test_the_first_listed_file_wins_a_repeated_key_and_a_row_with_no_match_stays(project):
    project.write("z.csv", "code,power_kw\nEH8 9LN,50\n")
    project.write("a.csv", "code,power_kw\nEH8 9LN,7\n")
    by_postcode(project, '["z.csv", "a.csv"]')
    project.write("stations.csv", "station_id,Postcode,lon,lat\nA,EH89LN,10.5,53.5\nB,,10.6,53.5\n")
    assert project.read("stations", "station_id", "power_kw", "dc_ports") == [("A", 50, None), ("B", None, None)]
    said = project.check().said
    assert "1 rows there repeat a key" in said and "1 rows find no match" in said


@pytest.mark.parametrize(
    ("name", "old", "named"), [("codes.csv", "code", "code"), ("stations.csv", "Postcode", "Postcode")]
)
def test_a_missing_key_is_named_with_its_file(project, name, old, named):
    project.write("codes.csv", "code,lon,lat\nEH89LN,10.5,53.5\n")
    by_postcode(project).edit(name, old, "other")
    with pytest.raises(PetroError, match=f"{name}.*{named}|{named}.*{name}"):
        project.read("stations", "lon")


def test_a_change_to_a_joined_file_is_noticed(project):
    project.write("codes.csv", "code,lon,lat\nEH89LN,10.5,53.5\nG11AA,10.6,53.5\n")
    by_postcode(project).build("stations")
    project.edit("codes.csv", "10.6", "10.7")
    project.build("stations")
    assert project.table("stations")["lon"].tolist() == [10.5, 10.7]


def test_polygons_that_share_a_joined_name_are_one_district(project):
    boxes = [shapely.box(*at(1000 * n), *at(1000 * n + 1000, 1000)) for n in range(3)]
    zones = [
        {"type": "Feature", "geometry": box.__geo_interface__, "properties": {"zone": n}} for n, box in enumerate(boxes)
    ]
    project.write("zones.geojson", json.dumps({"type": "FeatureCollection", "features": zones}))
    project.write("names.csv", "Zone,Council\n0,Fife\n1,fife\n2,Angus\n")
    more = '[districts]\npath = "zones.geojson"\ncolumns = { name = "Council" }\n'
    more += 'joins = [{ path = "names.csv", on = { zone = "Zone" } }]'
    found = project.with_sessions(SESSION, more=more).read("districts", "district", "geometry")
    assert {name: round(shapely.from_wkb(shape).area / boxes[0].area) for name, shape in found} == {
        "Angus": 1,
        "Fife": 2,
    }


def test_where_takes_a_number_however_it_was_saved(project):
    project.with_sessions(SESSION).describe("sessions", "stations", more="where = { Level = 2 }")
    project.write("stations.csv", "station_id,lon,lat,Level\nA,10,53,2.0\nB,10.1,53,2\nC,10.2,53,3.0\n")
    assert project.read("stations", "station_id") == [("A",), ("B",)]

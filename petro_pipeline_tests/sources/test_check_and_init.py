import json
import re
import tempfile
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.check import check
from petro_pipeline.study.drafting.sections import write_draft
from petro_pipeline_tests.support import SHARED, needs_shared

DATA = SHARED / "data"


def checked(project):
    result = check(project.study, Path(tempfile.mkdtemp(dir=project.folder)))
    return result, " ".join(result.findings["message"])


def drafted(project, folder, **answers):
    """Draft a study and answer its questions, each key's answers in the order in which it is asked."""
    questions = write_draft(folder, project.file)
    text = project.file.read_text()
    assert len(questions) == sum(map(len, answers.values())), text
    with pytest.raises(PetroError, match="questions to answer"):
        _ = project.study
    for key, replies in answers.items():
        for reply in replies:
            text = re.sub(rf'\b{key} = \[?"\?"\]?', f"{key} = {json.dumps(reply)}", text, count=1)
    project.write("study.toml", text)
    return checked(project)


def totals(result, source):
    rows = result.ledger[result.ledger["source"] == source]
    return rows["rows"].sum(), round(rows["energy_kwh"].sum(), 2)


def test_check_finishes_its_report_whatever_is_wrong(project):
    project.with_network()
    project.write(
        "stations.csv",
        (project.folder / "stations.csv").read_text().replace("lat\n", "lat,ports,power_kw\n")
        + "far,100,20\nsmall,114.3,30.8,1,7\n",
    )
    project.write(
        "sessions.csv",
        (project.folder / "sessions.csv").read_text() + "small,2023-07-25 01:00,2023-07-25 09:00,900\n",
    )
    project.edit("study.toml", "pois.csv", "absent.csv")
    result, said = checked(project)
    assert len(result.problems) == 1 and "absent.csv" in result.problems[0]
    assert "2023-07-13 to 2023-07-24 (12 days)" in said
    assert "Far from the rest, by over 25 km: station far" in said
    assert "station small (900 kWh in a day)" in said
    assert "It cannot supply: charging_fee" in said


@pytest.mark.parametrize(
    ("files", "answers"),
    [
        (
            {
                "a.csv": (
                    "Station Name,Start Date,Start Time Zone,End Date,End Time Zone,Total Duration "
                    "(hh:mm:ss),Energy (kWh),Port Number,Latitude,Longitude,User ID\n"
                    "MAIN 1,7/29/2023 20:17,PDT,7/29/2023 23:20,PDT,3:03:32,6.25,2,37.44,-122.16,3284\n"
                )
            },
            {"timezone": ["America/Los_Angeles"]},
        ),
        (
            {
                "module_1.csv": (
                    "station_id,station_name,station_longitude,station_latitude,num_ports\nA,Main,-105.0,39.7,4\n"
                ),
                "module_2.csv": (
                    "station_id,port_id,session_id,session_start,session_end,energy_kwh,power_kw\n"
                    "A,1,s,2023-07-03T12:51:48Z,2023-07-03T13:51:48Z,6.25,50\n"
                ),
            },
            {"timezone": ["America/Denver"]},
        ),
        (
            {
                "irve.csv": (
                    "id_station_itinerance,nom_station,coordonneesXY,nbre_pdc,puissance_nominale,date_maj\n"
                    'FRA01,Hôtel de Ville,"[2.35, 48.85]",2,22,2023-01-13\n'
                ),
                "recharges.csv": (
                    "Identifiant;ID Station;Début de session;Fin de session;Énergie délivrée (Wh)\n"
                    "1;FRA01;13/07/2023 10:00;13/07/2023 11:00;6250\n"
                ),
            },
            {"timezone": ["Europe/Paris"]},
        ),
        (
            {
                "register.csv": (
                    "Ladesäulenregister\nStand: Juli\n\n"
                    "Ladeeinrichtungs-ID;Straße;Breitengrad;Längengrad;Anzahl Ladepunkte\n"
                    "1001;Müllerstraße;52,5432;13,3512;2\n"
                ),
                "vorgaenge.csv": (
                    "Standort-Nr;Datum;Startzeit;Ladedauer (min);Lademenge\n1001;13.07.2023;10:00;60;6,25\n"
                ),
            },
            {"timezone": ["Europe/Berlin"]},
        ),
        (
            {
                "sites.json": '{"result": {"items": [{"siteID": "2", "geo": {"lat": 34.1, "lng": -118.1}}]}}',
                "use.json": (
                    '{"_meta": {"n": 1}, "_items": [{"siteID": "2", "a": "Thu, 13 Jul 2023 11:00:00 GMT", '
                    '"b": "Thu, 13 Jul 2023 10:00:00 GMT", "meter": {"kWhRequested": 9, "kWhDelivered": 6.25}}]}'
                ),
            },
            {"timezone": ["America/Los_Angeles"]},
        ),
        (
            {
                "站点.csv": "充电站编号,充电站名称,经度,纬度\n007,光谷广场充电站,114.4,30.5\n",
                "订单.csv": (
                    "订单号,充电站编号,充电开始时间,充电时长,充电电量(度),电费,服务费\n"
                    "1,007,01/07/2023 10:00,45,6.25,5,2\n"
                ),
            },
            {
                "timezone": ["Asia/Shanghai"],
                "crs": ["GCJ-02"],
                "date_order": ["dmy"],
                "duration_unit": ["minutes"],
            },
        ),
    ],
    ids=["ChargePoint", "EV-ChART", "French", "German", "nested JSON", "Chinese"],
)
def test_init_knows_common_exports(project, files, answers):
    for name, content in files.items():
        project.write(f"exports/{name}", content, "gbk" if "站" in content else "cp1252")
    result, _ = drafted(project, project.folder / "exports", **answers)
    assert not result.problems and set(result.ledger["outcome"]) == {"kept"}
    assert totals(result, "sessions") == (1, 6.25) and totals(result, "stations")[0] == 1


def test_init_never_writes_over_a_study(project):
    project.with_network()
    with pytest.raises(PetroError, match="not written over"):
        write_draft(project.folder, project.file)


@needs_shared
@pytest.mark.parametrize(
    ("city", "answers", "source", "expected"),
    [
        ("johannesburg", {"timezone": ["Africa/Johannesburg"]}, "meters", (4 * 47 * 4392, 1_208_931.79)),
        (
            "hamburg",
            {"timezone": ["Europe/Berlin"], "features": [["poi_sum", "population"]]},
            "sessions",
            (17_521, 0),
        ),
        (
            "shenzhen",
            {
                "timezone": ["Asia/Shanghai"],
                "crs": ["GCJ-02", "WGS-84"],
                "first_day": ["2023-04-01"],
                "last_day": ["2023-09-30"],
            },
            "totals",
            (1445, 1_929_459_272.43),
        ),
        (
            "scotland",
            {
                "timezone": ["Europe/London"],
                "merge_m": [30],
                "crs": ["EPSG:27700"],
                "max_fault_share": [0.12],
                "features": [["Total_population"]],
                "polygons": ["share"],
            },
            "totals",
            (20_119, 31_520_043.22),
        ),
        ("the-hague", {"timezone": ["Europe/Amsterdam"]}, "polls", (260_277, 0)),
    ],
)
@pytest.mark.slow
def test_init_on_a_real_city_needs_only_its_questions_answered(project, city, answers, source, expected):
    result, said = drafted(project, DATA / city, **answers)
    assert not result.problems and totals(result, source) == expected
    assert ("no regional feature" in said) == (city == "the-hague")
    assert "Outside the boundary" not in said or city == "scotland"
    assert ("station 1305" in said) == (city == "shenzhen")


@needs_shared
def test_dundee_reconciles_and_its_swapped_dates_are_made_plain(project):
    result, said = drafted(project, DATA / "dundee", timezone=["Europe/London"])
    assert totals(result, "sessions") == (33_525, 276_051.75)
    assert "Day and month look swapped" in said


@needs_shared
def test_epfl_reconciles(project):
    result, _ = drafted(project, DATA / "epfl", timezone=["Europe/Zurich"], station_id=["CCS"])
    assert totals(result, "sessions") == (1878, 60_441.94) and not result.problems


@needs_shared
def test_twizy_reconciles(project):
    result, _ = drafted(project, DATA / "twizy", timezone=["Africa/Casablanca"])
    outcomes = result.ledger.set_index("outcome")["rows"]
    assert (outcomes.sum(), outcomes["bad_time"], outcomes["bad_position"]) == (42_874, 114, 3)


@needs_shared
def test_helsinkis_pois_leave_out_its_charging_stations(project):
    result, _ = drafted(project, DATA / "osm", timezone=["Europe/Helsinki"])
    assert result.ledger.set_index("outcome")["rows"]["charging_station"] == 4
    assert pd.read_parquet(result.tables["pois"])["category"].value_counts()["parking"] == 43
    roads = pd.read_parquet(result.tables["pois"].with_name("landmarks.parquet"))
    assert set(roads["kind"]) == {"charger", "major_road", "middle_road", "minor_road"}


@needs_shared
def test_the_specifications_ocpi_examples(project):
    result, _ = drafted(project, DATA / "ocpi", timezone=["Europe/Brussels"])
    stations = pd.read_parquet(result.tables["stations"]).set_index("station_id")
    assert totals(result, "sessions") == (1, 15.34) and not result.problems
    assert stations.loc["LOC1", ["lat", "ports", "power_kw"]].tolist() == [51.047599, 2, 3 * 220 * 16 / 1000]
    assert not stations["publish"].all()


def test_init_reads_each_sheet_and_finds_the_column_that_the_sessions_refer_to(project):
    (project.folder / "exports").mkdir()
    with pd.ExcelWriter(project.folder / "exports/all.xlsx") as book:
        pd.DataFrame({"id": ["a1"], "Station Name": "Main", "lon": 10.0, "lat": 53.5}).to_excel(
            book, sheet_name="Stations", index=False
        )
        times = {"Date": "2023-07-05", "Start Time": "23:00", "End Time": "01:00"}
        pd.DataFrame({"Station": ["a1"], **times, "kWh": 7}).to_excel(book, sheet_name="Sessions", index=False)
    result, _ = drafted(project, project.folder / "exports", timezone=["Europe/Berlin"])
    assert set(result.ledger["outcome"]) == {"kept"} and totals(result, "sessions") == (1, 7)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"a.csv": ""},
        {"a.json": "[1, 2]", "b.xlsx": "x", "c.geojson": '{"type": "FeatureCollection", "features": []}'},
        {"a.csv": "a,b\n"},
    ],
    ids=["nothing", "empty", "unreadable", "no rows"],
)
def test_init_always_writes_a_draft(project, files):
    (project.folder / "exports").mkdir()
    for name, content in files.items():
        project.write(f"exports/{name}", content)
    assert "Which file has the charging sessions" in write_draft(project.folder / "exports", project.file)[1][1]
    assert tomllib.loads(project.file.read_text())["sessions"]["path"] == "?"


def test_a_draft_shows_a_strange_files_values_but_no_drivers_and_writes_down_the_encoding(project):
    project.write("exports/a.csv", "Miejsce;Klient RFID;Auto;Ile\nŁódź Widzew;77;WVWZZZ1JZ3W386752;6,5\n", "cp1250")
    project.write("exports/stations.csv", "id,nazwa,lon,lat\n1,Łódź Śródmieście,19.45,51.76\n", "cp1250")
    write_draft(project.folder / "exports", project.file)
    draft = project.file.read_text()
    assert (
        "Miejsce: Łódź Widzew" in draft
        and "Ile: 6,5" in draft
        and "WVW" not in draft
        and "77" not in draft[draft.index("Klient") :]
    )
    assert tomllib.loads(draft)["stations"]["encoding"] == "cp1250"


def test_init_offers_as_features_only_what_could_describe_a_place(project):
    places = pd.DataFrame({"postcode": list("ABCDEFG"), "quality": [10, 50] * 3 + [10], "lon": 10.1, "lat": 53.5})
    project.write("exports/postcodes.csv", places)
    project.write(
        "exports/grid.csv", places.assign(n=range(7), zip="01067", residents=[5, 90] * 3 + [7], occupancy=0.5)
    )
    write_draft(project.folder / "exports", project.file)
    assert re.findall("Its numbers: (.*)", project.file.read_text()) == ["residents."]


def test_init_places_a_monthly_report_through_the_files_beside_it(project):
    points = pd.DataFrame({"Point ID": [51, 52, 53], "Postcode": ["EH8 9LN", "EH8 9LN", "G1 1AA"], "Energy (kWh)": 90})
    for month in ("Jul-23", "Aug-23"):
        project.write(f"exports/reports/{month}.csv", points.assign(Month=month))
    project.write(
        "exports/postcodes.csv", "postcode,lon,lat\neh89ln,-3.18,55.94\ng11aa,-4.24,55.86\nky11aa,-3.1,56.1\n"
    )
    project.write("exports/hardware.csv", "Charge Point ID,Max power (kW)\n51,7\n52,50\n53,22\n")
    result, _ = drafted(project, project.folder / "exports", timezone=["Europe/London"], merge_m=[30])
    stations = pd.read_parquet(result.tables["stations"])
    assert stations[["station_id", "ports", "power_kw"]].to_numpy().tolist() == [["51", 2, 50], ["53", 1, 22]]
    assert not result.problems and totals(result, "totals") == (6, 540)

"""The same rows, saved in every way, read the same."""

import csv
import gzip
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import openpyxl
import pandas as pd
import pyogrio.raw
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import delimited, open_sheets, text, workbook
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.values.numbers import as_text
from petro_pipeline.study.source_settings import Sessions, Stations

LONG_ID = "123456789012345678901234567"
CLEAN = f"""station_id,start,end,energy_kwh,port_id
007,2023-07-13 10:00:00,2023-07-13 11:00:00,1234.5,a
{LONG_ID},2023-07-02 09:05:00,2023-07-02 09:35:00,7.125,b
"""
EXPECTED = [
    ("007", datetime(2023, 7, 13, 10, tzinfo=UTC), datetime(2023, 7, 13, 11, tzinfo=UTC), 1234.5, "a"),
    (LONG_ID, datetime(2023, 7, 2, 9, 5, tzinfo=UTC), datetime(2023, 7, 2, 9, 35, tzinfo=UTC), 7.125, "b"),
]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"station_id": str}, parse_dates=["start", "end"])
RECORDS = json.loads(FRAME.to_json(orient="records", date_format="iso"))


def read(*paths, columns=("station_id", "start", "end", "energy_kwh", "port_id"), **settings):
    table = Reader(
        "sessions", Sessions(path="", columns=settings.pop("mapping", {}), **settings), "UTC", list(paths)
    ).table()
    return [tuple(row.values()) for row in table.select(list(columns)).to_pylist()]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        GERMAN,
        GERMAN.replace("1234,5", "1.234,5").replace("2023-07-13", "13.07.2023").replace("2023-07-02", "02.07.2023"),
        CLEAN.replace("2023-07-13", "7/13/2023").replace("2023-07-02", "7/2/2023"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "sep=;\n" + GERMAN,
        "Sessions, July 2023\nExported: 1 August\n\n" + CLEAN,
        "Station ID,START,End,Energy (kWh),Port-Id\n" + BODY,
        "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()).replace("1234.5", "1,234.5"),
    ],
)
def test_text_as_people_save_it(project, saved):
    assert read(project.write("s.csv", saved)) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("gbk", "光谷广场充电站"),
        ("utf-16", "光谷 Süd"),
        ("utf-8-sig", "Süd"),
        ("utf-8", "Duë Môsô-Miçvîrü"),
        ("cp1252", "Süd"),
        ("cp1252", "Köln-Süd"),
        ("cp1252", "São João"),
        ("cp1252", "45.000 €"),
        ("cp1252", "Müllerstraße Süd"),
        ("cp1252", "Café de l’Opéra"),
        ("cp1250", "Wrocław Świebodzki"),
        ("cp1251", "Казань Вокзальная"),
        ("cp949", "인천국제공항 주차장"),
        ("cp932", "名古屋駅の駐車場"),
        ("big5", "臺中市政府停車場"),
    ],
)
def test_encodings(project, encoding, name):
    path = project.write("s.csv", CLEAN.replace(",a\n", f",{name}\n"), encoding)
    assert read(path, columns=["port_id"]) == [(name,), ("b",)]


def save_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/s.csv", CLEAN)
        archive.writestr("README.txt", "Exported in August")


def save_workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes about this export"])
    sheet = book.create_sheet("July")
    for row in [["Sessions"], [], list(FRAME), *FRAME.itertuples(index=False)]:
        sheet.append(list(row))
    book.save(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("s.csv.gz", lambda path: path.write_bytes(gzip.compress(CLEAN.encode()))),
        ("s.TSV", lambda path: path.write_text(CLEAN.replace(",", "\t"))),
        ("s.parquet", FRAME.to_parquet),
        ("s.xlsx", save_workbook),
        ("s.json", lambda path: path.write_text(json.dumps(RECORDS).replace(f'"{LONG_ID}"', LONG_ID))),
        (
            "s.json",
            lambda path: path.write_text(json.dumps({"count": 2, "results": RECORDS}, indent=1), "utf-16"),
        ),
        ("s.jsonl", lambda path: path.write_text("\n".join(json.dumps({"page": 1, "items": [r]}) for r in RECORDS))),
        ("s.json", lambda path: path.write_text("".join(json.dumps({"data": [r]}, indent=1) for r in RECORDS))),
        ("s.json", lambda path: path.write_text(json.dumps([r | {"data": [{"kw": 3}]} for r in RECORDS]))),
        ("s.zip", save_zip),
        ("s.jsonl", lambda path: path.write_text("\n\n".join(map(json.dumps, RECORDS)))),
    ],
)
def test_formats(tmp_path, name, save):
    save(tmp_path / name)
    assert read(tmp_path / name) == EXPECTED


@pytest.mark.parametrize("name", ["s.geojson", "s.gpkg", "s.shp"])
def test_maps_bring_their_own_coordinate_system(tmp_path, name):
    point = shapely.to_wkb(shapely.points([[4321000, 3210000]]))
    ids = [pd.Series(["007"]).to_numpy(object)]
    pyogrio.raw.write(tmp_path / name, point, ids, ["station_id"], geometry_type="Point", crs="EPSG:3035")
    (row,) = Reader("stations", Stations(path=""), "UTC", [tmp_path / name]).table().to_pylist()
    assert (row["station_id"], row["lon"], row["lat"]) == ("007", pytest.approx(10), pytest.approx(52))


def test_lines_are_counted_past_titles_blanks_and_quoted_breaks(project):
    first, second = BODY.splitlines()
    path = project.write("s.csv", f'Title\n{HEADER}\n\n{first[:-1]}"two\nlines"\n{second}\n{second},extra\n')
    assert read(path, columns=["line", "malformed"]) == [(4, False), (6, False), (7, True)]


def test_the_fast_and_the_plain_parser_agree_across_blocks(project, monkeypatch):
    monkeypatch.setattr(text.blocks, "__defaults__", (300,))
    body = BODY * 20 + "\n" + BODY * 20
    plain = project.write("plain.csv", HEADER + "\n" + body.replace("007", '"007"'))
    columns = ["line", "station_id", "energy_kwh"]
    rows = read(project.write("fast.csv", f"{HEADER}\n{body}"), columns=columns)
    assert rows == read(plain, columns=columns) and len(rows) == 80


def test_files_may_differ_in_column_order_and_settle_each_others_dates(project):
    first = project.write("a.csv", "start,station_id,end\n01/02/2024 10:00,A,01/02/2024 11:00\n")
    second = project.write("b.csv", "station_id,end,start\nB,13/02/2024 11:00,13/02/2024 10:00\n")
    assert [(id_, start.month) for id_, start in read(first, second, columns=["station_id", "start"])] == [
        ("A", 2),
        ("B", 2),
    ]
    assert read(first, columns=["start"], date_order="mdy")[0][0].month == 1


def test_a_date_and_a_time_in_two_columns_with_a_duration_and_watt_hours(project):
    path = project.write("s.csv", "station_id,Day,At,Stay (min),Energy (Wh)\nA,2023-07-13T00:00:00,09:30,90,7500\n")
    mapping = {"start": ["Day", "At"], "duration": "Stay (min)", "energy_kwh": "Energy (Wh)"}
    assert read(path, mapping=mapping, columns=["start", "duration", "energy_kwh"]) == [
        (datetime(2023, 7, 13, 9, 30, tzinfo=UTC), 5400, 7.5)
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "station_id,start,end\nA,01/02/2024 10:00,01/02/2024 11:00\n", "date_order"),
        ("s.csv", "station_id,start\nA,13/02/2024\nA,02/13/2024\nA,01/02/2024\n", "mixes date orders"),
        ("s.csv", 'station_id,start,energy_kwh\nA,2024-01-02,"1,234"\n', "Set decimal"),
        ("s.csv", "station_id,start,duration\nA,2024-01-02,90\n", "duration_unit"),
        ("s.csv", "station_id,begin\nA,2024-01-02\n", "no column 'start'.*It has: station_id, begin"),
        ("s.csv", "station_id,start,start\nA,2024-01-02,2024-01-03\n", "2 columns named 'start'"),
        ("s.csv", CLEAN.replace(",a\n", ',"a\n'), "line 2 opens a quotation mark"),
        ("s.csv", CLEAN.replace(LONG_ID, "1.23457E+26"), "rounded long ids"),
        ("s.csv", BODY, "looks like data"),
        ("s.csv", "", "it is empty"),
        ("s.csv", "station_id;start;energy_kwh\nA;2024-01-02;12.345\n", "Set decimal"),
        ("s.jsonl", json.dumps(RECORDS, indent=1), "one object on each line"),
        pytest.param("s.csv", HEADER + "\n" + "x" * 3_000_000, "line over the limit", id="long line"),
        pytest.param("s.csv", f"{CLEAN}{'x' * 2**20},\n{BODY}", "line over the limit", id="just too long"),
        pytest.param("s.csv", HEADER + ",x" * 30_000, "limit is 20,000", id="many columns"),
        ("s.json", '[{"station_id": "A",', "not valid JSON at line 1"),
        ("s.xlsx", CLEAN, "not of the format"),
        ("s.parquet", CLEAN, "not of the format"),
        ("s.csv.gz", CLEAN, "not of the format"),
        ("s.gpkg", CLEAN, "not valid GeoJSON, GeoPackage"),
        ("s.doc", CLEAN, "ends in none of"),
    ],
)
def test_what_cannot_be_settled_is_named(project, name, content, message):
    with pytest.raises(PetroError, match=message):
        read(project.write(name, content))


def test_a_file_that_unpacks_without_end_is_refused(tmp_path):
    (tmp_path / "s.csv.gz").write_bytes(gzip.compress(CLEAN.encode()) + gzip.compress(b"\n" * 2**24) * 40)
    with pytest.raises(PetroError, match="unpacks to over"):
        read(tmp_path / "s.csv.gz")


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("petro_pipeline.sources.formats.archive.MAX_IN_MEMORY_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "s.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2**21)
    with pytest.raises(PetroError, match="unpacks to"):
        read(tmp_path / "s.xlsx")


def test_headings_give_the_zone_and_the_units_and_one_date_serves_both_times(project):
    path = project.write(
        "s.csv",
        "station_id,Date,From (UTC),To (UTC),Energy (MWh)\nA,07.01.2023,23:00,01:00,0.05\n"
        "A,07.13.2023,09:00,10:00,0.01\n",
    )
    mapping = {"start": ["Date", "From (UTC)"], "end": ["Date", "To (UTC)"], "energy_kwh": "Energy (MWh)"}
    row = Reader("sessions", Sessions(path="", columns=mapping), "Asia/Shanghai", [path]).table().to_pylist()[0]
    assert (row["start"], row["end"], row["energy_kwh"]) == (
        datetime(2023, 7, 1, 23, tzinfo=UTC),
        datetime(2023, 7, 2, 1, tzinfo=UTC),
        50,
    )
    path = project.write("s.csv", "station_id,start,Time (mm:ss)\nA,2023-07-01,45:30\n")
    assert read(path, mapping={"duration": "Time (mm:ss)"}, columns=["duration"]) == [(2730,)]


def test_a_sheet_of_more_of_the_same_is_never_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "s.xlsx") as book:
        FRAME.assign(station_id=[1.1, 4403050000000001]).to_excel(book, sheet_name="Jul", index=False)
        FRAME.rename(columns={"station_id": "station"}).to_excel(book, sheet_name="Aug", index=False)
    with pytest.raises(PetroError, match="sheet Aug has no column 'station_id'"):
        read(tmp_path / "s.xlsx")
    assert read(tmp_path / "s.xlsx", sheet="Jul", columns=["station_id"]) == [("1.1",), ("4403050000000001",)]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_encoding_is_judged_where_the_text_first_shows_it(project, monkeypatch, encoding):
    monkeypatch.setattr(text, "BLOCK", 800)
    path = project.write("s.csv", CLEAN + BODY * 9 + BODY.replace(",b", ",Düsseldorf Süd"), encoding)
    assert read(path, columns=["port_id"])[-1] == ("Düsseldorf Süd",)


@pytest.mark.parametrize(
    ("rows", "malformed"),
    [
        (["A,2023-07-05,10,", "A,2023-07-05,7,9,", "A,2023-07-05,1,234.5,"], [False, True, True]),
        (["A,2023-07-05,7,9,", "A,2023-07-05,8,1,"], [True, True]),
        (["A,2023-07-05,7.5,x,", "A,2023-07-05,7,9,", "A,2023-07-05,7,9,,"], [False, False, True]),
        (["A,2023-07-05,10,", "A,2023-07-05,7.9,x,"], [False, False]),
        (["1,2,7.5,x,", "3,4,8.5,x,"], [False, False]),
    ],
    ids=["some", "all", "every row ends in a comma", "a stray comma", "whole numbers side by side"],
)
def test_a_bare_comma_in_a_number_is_seen_even_if_the_last_column_is_empty(project, rows, malformed):
    path = project.write("s.csv", "\n".join(["station_id,start,energy_kwh,note", *rows]))
    assert [each for (each,) in read(path, columns=["malformed"])] == malformed


@pytest.mark.parametrize(("header", "offered"), [("latitude,longitud", "'longitud'"), ("latitude,x_pos", "Name the")])
def test_a_latitude_is_never_offered_for_a_longitude(project, header, offered):
    source = Stations(path="", columns={"lon": "longitude", "lat": "latitude"})
    with pytest.raises(PetroError, match=offered) as caught:
        Reader("stations", source, "UTC", [project.write("s.csv", f"station_id,{header}\nA,1,2\n")]).table()
    assert "mean 'latitude'" not in str(caught.value)


def book_of(*rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for place, value in cells.items():
        book.active[place] = value
    return book


@pytest.mark.parametrize("place", ["Z1048576", "XFD1048576"])
def test_a_sheet_with_a_stray_cell_is_not_laid_out_whole(tmp_path, monkeypatch, place):
    book_of(FRAME, *FRAME.itertuples(index=False), **{place: "x"}).save(tmp_path / "s.xlsx")
    monkeypatch.delattr(workbook, "CalamineWorkbook")
    assert read(tmp_path / "s.xlsx") == EXPECTED


@pytest.mark.parametrize("from_1904", [False, True])
def test_both_readers_of_workbooks_agree(tmp_path, monkeypatch, from_1904):
    values = ["007", 1.234, 4403050000000001, True, datetime(2023, 7, 5, 9, 30), timedelta(hours=26), 26 / 24, 0.25]
    book = book_of(["Title"], [], [None, *"abcdefghij"], [None, *values, None, "#DIV/0!"])
    book.epoch = datetime(1904, 1, 1) if from_1904 else book.epoch
    book.active["H4"].number_format = book.active["I4"].number_format = "h:mm"
    book.save(tmp_path / "s.xlsx")
    for most_empty in (10**6, 0):
        monkeypatch.setattr(workbook, "MOST_EMPTY_CELLS", most_empty)
        monkeypatch.setattr(workbook, "SPARSE", 0 if most_empty == 0 else 3)
        (sheet,) = open_sheets(tmp_path / "s.xlsx", None, ["a"])
        (batch,) = sheet.read(range(10))
        assert [column[0].as_py() for column in batch.columns] == [
            *("007", "1.2340", "4403050000000001", "True", "2023-07-05 09:30:00", "26:00:00", "26:00:00"),
            *("06:00:00", "", "#DIV/0!"),
        ]
        assert batch.lines.tolist() == [4]


def test_a_formula_without_a_value_matters_only_in_a_column_that_is_read(tmp_path):
    book_of(FRAME, *FRAME.itertuples(index=False), F1="twice", F2="=2*D2").save(tmp_path / "s.xlsx")
    assert read(tmp_path / "s.xlsx") == EXPECTED
    with zipfile.ZipFile(tmp_path / "s.xlsx") as saved, zipfile.ZipFile(tmp_path / "zero.xlsx", "w") as zeroed:
        for name in saved.namelist():
            zeroed.writestr(name, saved.read(name).replace(b"<v />", b"<v>0</v>").replace(b"<v/>", b"<v>0</v>"))
    for name in ("s.xlsx", "zero.xlsx"):
        with pytest.raises(PetroError, match="'twice' has formulas with no saved value, from row 2"):
            read(tmp_path / name, mapping={"energy_kwh": "twice"})


def test_a_workbook_past_the_limit_or_locked_is_not_called_damaged(tmp_path, monkeypatch):
    book_of(FRAME, *FRAME.itertuples(index=False)).save(tmp_path / "s.xlsx")
    monkeypatch.setattr(workbook, "MAX_CELLS", 10)
    with pytest.raises(PetroError, match="15 cells, and the limit is 10"):
        read(tmp_path / "s.xlsx")
    (tmp_path / "s.xlsx").write_bytes(workbook.COMPOUND_FILE + bytes(600))
    with pytest.raises(PetroError, match="password"):
        read(tmp_path / "s.xlsx")


def write_points(path, names, crs="EPSG:4326", point=(10, 52), **options):
    columns = [pd.Series(names).to_numpy(object)]
    points = shapely.to_wkb(shapely.points([point] * len(names)))
    pyogrio.raw.write(path, points, columns, ["station_id"], geometry_type="Point", crs=crs, **options)


def test_a_geopackages_log_is_part_of_it(project):
    write_points(project.folder / "live.gpkg", ["always", "old"], layer="s", SPATIAL_INDEX="NO")
    project.describe(more='[stations]\npath = "s.gpkg"')
    with closing(sqlite3.connect(project.folder / "live.gpkg", isolation_level=None)) as editor:
        editor.execute("PRAGMA journal_mode = WAL")
        for name in ("new", "newer"):
            editor.execute("UPDATE s SET station_id = ? WHERE fid = 2", [name])
            for end in ("", "-wal"):
                shutil.copyfile(project.folder / f"live.gpkg{end}", project.folder / f"s.gpkg{end}")
            project.build("stations")
            assert project.sql("SELECT station_id FROM stations") == [("always",), (name,)]
    assert (project.folder / "s.gpkg-wal").stat().st_size


def test_a_maps_text_is_decoded_like_any_other(project):
    write_points(project.folder / "s.shp", ["光谷广场充电站"], encoding="gbk")
    (project.folder / "s.cpg").unlink()
    feature = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [10, 52]}}
    features = [feature | {"properties": {"station_id": "Müllerstraße"}}]
    project.write(
        "s.geojson", json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False), "cp1252"
    )
    project.describe(more='[stations]\npath = ["s.shp", "s.geojson"]')
    assert project.read("stations", "station_id") == [("Müllerstraße",), ("光谷广场充电站",)]
    project.describe(more='[stations]\npath = "s.geojson"\ncolumns = { station_id = "id" }')
    with pytest.raises(PetroError, match="no column 'id'"):
        project.read("stations")


def test_columns_in_degrees_on_a_map_in_metres_stay_degrees(project):
    columns = [pd.Series(["A"]).to_numpy(object), pd.Series([10.5]).to_numpy(), pd.Series([52.5]).to_numpy()]
    point = shapely.to_wkb(shapely.points([[4321000, 3210000]]))
    pyogrio.raw.write(
        project.folder / "s.gpkg", point, columns, ["station_id", "E", "N"], geometry_type="Point", crs="EPSG:3035"
    )
    project.describe(more='[stations]\npath = "s.gpkg"\ncolumns = { lon = "E", lat = "N" }')
    assert project.read("stations", "lon", "lat") == [(10.5, 52.5)]


def test_records_are_found_deep_in_an_envelope(project):
    document = {"response": {"meta": {"count": 2}, "result": {"warnings": [{"code": 1}], "sessions": RECORDS}}}
    assert read(project.write("s.json", json.dumps(document))) == EXPECTED


def test_a_partitioned_folder_gives_its_columns_and_keeps_its_names_to_itself(project):
    FRAME.assign(vehicle_id="RAWVIN1", energy_kwh=[5, -1]).to_parquet(
        project.folder / "s.parquet", partition_cols=["station_id", "vehicle_id"]
    )
    project.write("s.parquet/_SUCCESS", "")
    project.describe(more='[sessions]\npath = "s.parquet"')
    assert project.read("sessions", "station_id", "energy_kwh") == [("007", 5)]
    assert project.check().set_aside["file"].tolist() == ["session file 2 of 2"]


@given(
    st.lists(
        st.lists(
            st.sampled_from(["a", '"b"', '""', '"', '"c,d"', '"e""f"', ' "g"', 'h"', '"é"', '"i\nj"', ""]),
            min_size=2,
            max_size=4,
        ),
        min_size=1,
        max_size=3,
    )
)
@example([['"b"', "a", '"é"'], ["a", '""', '"b"']])
@example([['"c,d"', "a"]])
@settings(max_examples=400)
def test_arrow_reads_quoted_values_as_the_csv_module_does_or_not_at_all(rows):
    block = "".join(",".join(row) + "\n" for row in rows)
    columns = delimited._plain_block(block, ",", 3, [2, 0])
    plain = list(csv.reader(io.StringIO(block), skipinitialspace=True))
    assert columns is None or [each.to_pylist() for each in columns] == [[row[n] for row in plain] for n in (2, 0)]
    assert columns or rows != [['"b"', "a", '"é"'], ["a", '""', '"b"']]


@given(st.lists(st.lists(st.sampled_from(["a", " 1", '"b"', '"c,d"', "é", " ", ""]), max_size=4), max_size=4))
@example([["a", "1", "b"], ["\u3000", "", ""]])
@example([["a", " 1", '"b"'], ["é", "", "a"]])
@settings(max_examples=200)
def test_a_small_file_is_read_as_a_large_one_is(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "small.csv"
    path.write_text("".join(",".join(row) + "\n" for row in [["x", "y", "z"], *rows]), encoding="utf-8")

    def read(small):
        with patch.object(delimited, "SMALL_BLOCK", small):
            (sheet,) = delimited.open_delimited(path, "utf-8", ["x", "z"])
            return [
                ([as_text(each).to_pylist() for each in batch.columns], [*batch.lines], [*batch.malformed])
                for batch in sheet.read([2, 0])
            ]

    assert read(0) == read(10**6)

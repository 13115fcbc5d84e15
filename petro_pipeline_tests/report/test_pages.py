import csv
import re

import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely

from petro_pipeline.models.registry import PAPERS_MODELS
from petro_pipeline.report import sentences
from petro_pipeline.report.bearings import lines_of
from petro_pipeline.report.exports import write_csv, write_geojson
from petro_pipeline.report.packing import pack
from petro_pipeline.report.pages import rows
from petro_pipeline.report.summary import what_it_earns
from petro_pipeline_tests.report.reading import unpacked, words_of


def test_the_study_has_every_figure_and_table(city):
    reports = city.store.folder / "reports" / "2023-Q3"
    for number in range(2, 10):
        assert sorted(path.suffix for path in reports.glob(f"figures/figure_{number}_*")) == [".png", ".svg"]
    assert (
        pd.read_parquet(reports / "tables/model_scores.parquet")
        .drop(columns="quarter")
        .equals(city.table("model_scores"))
    )
    assert all("(simulated)" in path.read_text() for path in reports.glob("figures/*.svg"))


@pytest.mark.parametrize("name", ["report.html", "study.html"])
def test_a_page_is_marked_simulated_and_refers_to_no_file_but_the_other_page(city, name):
    markup = re.sub(r"<script.*?</script>", "", (city.store.folder / name).read_text(), flags=re.S)
    assert "Simulated city" in markup and "Believe the figures for new sites" in markup
    other = "study.html" if name == "report.html" else "report.html"
    assert re.findall(r"""(?:src=|href=|url\()["']?(?!["']?data:)([^"]*)""", markup) == [other]


def test_the_geojson_opens_in_gdal_with_a_square_for_each_cell(city):
    info = pyogrio.read_info(city.store.folder / "reports/2023-Q3/site_scores.geojson")
    assert (info["geometry_type"], info["crs"], info["features"]) == (
        "Polygon",
        "EPSG:4326",
        len(city.table("cells")),
    )
    assert {"rank", "demand", "evidence", "verdict", "simulated"} <= set(info["fields"])


def test_a_name_stays_text_in_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"name": ["=1+1", "@x", " -2", "光谷", None], "lon": -1.5})
    write_csv([table[:2], table[2:]], tmp_path / "t.csv")
    written = list(csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert written[1:] == [[name, "-1.5"] for name in ("'=1+1", "'@x", "' -2", "光谷", "")]


@pytest.mark.parametrize(("lead", "said"), [(0.01, "there is no winner"), (0.3, "ahead is best")])
def test_no_winner_is_called_inside_the_noise(lead, said):
    random = np.random.default_rng(0)
    predictions = pd.concat(
        pd.DataFrame({"cell_id": range(300), "class": 1, "predicted": 1 + (random.random(300) > right)}).assign(
            model=model, protocol=protocol, fold=1
        )
        for model, right in (("behind", 0.5), ("ahead", 0.5 + lead))
        for protocol in ("shuffled", "new_sites")
    )
    assert all(said in sentence for sentence in sentences.leaders(predictions, 0))


def test_figure_9_says_which_models_were_eligible_and_every_variant_is_explained(city):
    page = (city.store.folder / "study.html").read_text()
    assert (
        "Of the paper's nine models"
        in (city.store.folder / "reports/2023-Q3/figures/figure_9_confusion.svg").read_text()
    )
    assert f"eligible: {', '.join(PAPERS_MODELS)}." in page and len(PAPERS_MODELS) == 9
    assert all(f"<dt>{name}</dt>" in page for name in city.table("variants")["variant"])


def test_the_page_speaks_only_of_what_the_study_has(city, planned):
    bare, full = (words_of(each.store.folder / "report.html") for each in (city, planned))
    for absent in ("pays back", "candidate", "within reach", "discount"):
        assert absent not in bare.lower() and absent in full.lower(), absent
    assert not re.search(
        r"(?i)exclusion|Since 20|\bnan\b|\bNone\b(?! beats)|<NA>", re.sub(r"\bnone\b", "", bare + full)
    )
    assert "other records of the very station" in bare and "Each station has one record" in full
    assert 'href="study.html"' not in (planned.store.folder / "report.html").read_text()


def test_a_packed_table_comes_back_whole():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"few": random.choice([1.5, -2, np.nan], 70_000), "many": random.permutation(70_000)})
    table["text"] = pd.Series(random.choice([f"地 {n}\n" for n in range(300)], 70_000)).mask(table["few"] < 0)
    found = unpacked(pack({"rows": table, "none": table[:0]}, unit="kWh"))
    pd.testing.assert_frame_equal(found["tables"]["rows"], table)
    assert found["unit"] == "kWh" and found["tables"]["none"].empty


def test_the_first_screen_gives_a_loss_as_a_loss_in_round_figures():
    total = {"npv": -1_234_567, "npv_low": -2_960_000, "npv_high": 48_700, "payback_years": np.nan}
    assert what_it_earns(
        pd.Series(total | {"chance_of_loss": 0.874, "people_reached": np.nan}), None, "kWh a day", 10
    ) == (
        "A loss of about 1.2 million over 10 years, after all costs and in today's money (likely -3 million to "
        "49,000). Does not pay back in that time; the chance of a loss is 87%."
    )


def test_a_mosaics_outline_is_its_outer_edge_and_its_real_holes(tmp_path):
    tiles = [
        shapely.box(x / 10, y / 10, (x + 1) / 10, (y + 1) / 10)
        for x in range(15)
        for y in range(15)
        if (x, y) != (7, 7)
    ]
    none = pd.DataFrame({"geometry": []})
    tables = {"boundary": pd.DataFrame({"geometry": shapely.to_wkb(tiles)}), "districts": none, "exclusions": none}
    rings = [
        np.reshape(steps, (-1, 2)).cumsum(axis=0) / 1e5 for steps in lines_of(tables, tmp_path / "absent")["boundary"]
    ]
    assert sorted(shapely.Polygon(ring).area for ring in rings) == pytest.approx([0.01, 2.25])


def test_a_geojson_of_several_parts_is_what_gdal_reads_back(tmp_path):
    count = 5
    table = pd.DataFrame(
        {"name": 'a "b"\n\u2028/地', "size": np.arange(count) / 8, "rank": pd.array([None, *range(1, count)])}
    )
    write_geojson([table[:2], table[2:]], lambda rows: shapely.points(rows.index / 1000, 50), tmp_path / "t.geojson")
    _, found = pyogrio.read_arrow(tmp_path / "t.geojson")
    assert found.select(list(table)).to_pylist() == rows(table)
    assert shapely.get_x(shapely.from_wkb(found["wkb_geometry"].to_pylist())) == pytest.approx(np.arange(count) / 1000)

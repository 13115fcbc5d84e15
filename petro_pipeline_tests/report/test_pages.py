import csv
import re

import numpy as np
import pandas as pd
import pyogrio
import pytest

from petro_pipeline.report import sentences
from petro_pipeline.report.exports import write_csv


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
def test_a_page_is_marked_simulated_and_refers_to_no_other_file(city, name):
    markup = re.sub(r"<script>.*?</script>", "", (city.store.folder / name).read_text(), flags=re.S)
    assert "Simulated city" in markup and "Believe the second figure" in markup
    assert not re.findall(r"""(?:src=|href=|url\()["']?(?!["']?data:)""", markup)


def test_the_geojson_opens_in_gdal_with_a_square_for_each_cell(city):
    info = pyogrio.read_info(city.store.folder / "reports/2023-Q3/site_scores.geojson")
    assert (info["geometry_type"], info["crs"], info["features"]) == (
        "Polygon",
        "EPSG:4326",
        len(city.table("cells")),
    )
    assert {"rank", "demand", "evidence", "verdict", "simulated"} <= set(info["fields"])


def test_a_name_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(pd.DataFrame({"name": ["=1+1", "@x", " -2", "光谷", None], "lon": -1.5}), tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert rows[1:] == [[name, "-1.5"] for name in ("'=1+1", "'@x", "' -2", "光谷", "")]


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

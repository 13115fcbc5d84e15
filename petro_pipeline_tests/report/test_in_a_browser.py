"""The report in headless Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from petro_pipeline_tests.support import Project, at

pytestmark = pytest.mark.slow
HOSTILE = '</script><img src=x onerror="window.ran=1">{{7*7}}\''
PAINTED = (
    "[...document.querySelectorAll('canvas.leaflet-tile')].some(c => c.getContext('2d').getImageData(0, 0, "
    "256, 256).data.some(Boolean))"
)


def test_the_map_draws_answers_clicks_and_sorts_without_the_network(city, page, tmp_path):
    page.goto(url := (city.store.folder / "report.html").as_uri())
    assert page.evaluate(PAINTED) and page.locator("main section").first.get_attribute("id") == "verdict"
    assert page.locator(".chosen").count() == len(city.table("portfolio")) > 0
    page.locator("#map").click(position={"x": 330, "y": 300})
    details = page.locator("#details").inner_text()
    cell = city.table("site_scores").set_index("cell_id").loc[details.split()[1]]
    assert (
        f"Rank {cell['rank']}." in details
        and cell["similar_1"] in details
        and cell["reasons"].split("; ")[0] in details
    )
    for _ in range(2):
        page.locator("#shortlist th button").first.click()
    ranks = [int(text) for text in page.locator("#shortlist td:first-child").all_inner_texts()]
    assert ranks == sorted(ranks, reverse=True) and len(ranks) == 25
    zoom = page.evaluate("map.getZoom()")
    page.locator(".leaflet-control-zoom-in").click()
    expect(page.locator(".leaflet-zoom-anim")).to_have_count(0)
    page.wait_for_timeout(500)
    assert page.evaluate("map.getZoom()") > zoom
    assert page.pdf().count(b"/Type /Page\n") in range(2, 12)
    assert not page.errors and [each for each in page.asked if not each.startswith("data:")] == [url]


def test_names_stay_text_on_a_page_of_fifty_thousand_cells(tmp_path, tiny_encoder, page):
    more = '[candidates]\npath = "candidates.csv"\n[grid]\nmargin_m = 50000\ncell_m = 450\n'
    project = Project(tmp_path).with_network(20, encoder=tiny_encoder, more=more)
    project.write("stations.csv", pd.read_csv(tmp_path / "stations.csv").assign(name=HOSTILE))
    project.write(
        "candidates.csv",
        pd.DataFrame([(HOSTILE, HOSTILE, *at(30, 4000))], columns=["candidate_id", "name", "lon", "lat"]),
    )
    project.build("report")
    page.goto((project.store.folder / "report.html").as_uri())
    assert page.evaluate("cells.length") > 50_000 and page.evaluate(PAINTED)
    page.locator("#candidates tbody tr").click()
    assert page.locator("#details").inner_text().count(HOSTILE) == 2 + 3
    assert page.evaluate("window.ran") is None and not page.errors and page.locator("img[src=x]").count() == 0

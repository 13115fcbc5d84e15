"""In headless Chromium: hostile names, the street background, and pages that have little to say."""

import csv
import io
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from petro_pipeline_tests.report.browsing import LAPTOP, PHONE, downloaded, fetched, find, opened, picture
from petro_pipeline_tests.support import Project, at
from petro_pipeline_tests.town import town

pytestmark = pytest.mark.slow
HOSTILE = '=</script><img src=x onerror="window.ran=1">{{7*7}}\';地'
GARBLED = r"\b(?:nan|NaN|None|null|undefined|inf)\b|<NA>|\bfalse\b| [.,]|\.\.|\(\)|[a-z]{2}\.[A-Z]"


@pytest.fixture
def tile_server():
    """Serves red tiles, and at /report.html whatever `page` is set to. `asked` has each tile's Referer."""
    Image.new("RGB", (256, 256), "#ff0000").save(tile := io.BytesIO(), "PNG")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_page = self.path == "/report.html"
            server.asked |= {} if is_page else {self.path: self.headers["Referer"]}
            self.send_response(200)
            self.send_header("Content-Type", "text/html" if is_page else "image/png")
            self.end_headers()
            self.wfile.write(server.page.read_bytes() if is_page else tile.getvalue())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.address = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_streets_come_only_when_asked_for_and_name_their_provider(copy, new_page, tile_server):
    copy.append(
        "study.toml", f'[report]\ntiles = "{tile_server.address}/{{z}}/{{x}}/{{y}}.png"\ntiles_credit = "Our <b>map"'
    )
    assert copy.build("report") == {"report"}
    tile_server.page = copy.store.folder / "report.html"
    for address, referer in (
        (tile_server.page, None),
        (f"{tile_server.address}/report.html", f"{tile_server.address}/"),
    ):
        page, tile_server.asked = opened(new_page(**LAPTOP), address), {}
        find(page, "S5")
        page.get_by_label("Reset the view").click()
        assert not tile_server.asked and "Our" not in page.locator("#map").inner_text()
        page.get_by_label("streets from 127.0.0.1").check()
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        expect(page.locator(".leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)
        assert (picture(page) == [255, 0, 0]).all(axis=2).mean() > 0.1 and "Our <b>map" in page.locator(
            "#map"
        ).inner_text()
        assert set(tile_server.asked.values()) == {referer} and len(tile_server.asked) < 30
        tile_server.asked = {}
        page.reload()
        find(opened(page, page.url), "S20")
        assert not page.get_by_label("streets from").is_checked() and not tile_server.asked and not page.errors


def test_a_file_asks_nothing_of_openstreetmap_whose_terms_need_a_web_address(planned, new_page):
    page = new_page(**LAPTOP, offline=True)
    opened(page, path := planned.store.folder / "report.html").get_by_label("streets from").click()
    expect(page.locator("#streets-note")).to_contain_text("only on a page that has a web address")
    assert not page.get_by_label("streets from").is_checked() and fetched(page) == {path.as_uri()}


def test_candidates_and_stations_open_as_themselves_and_follow_the_design(planned, new_page):
    page = opened(new_page(**LAPTOP), planned.store.folder / "report.html")
    scores = planned.table("design_scores").set_index(["site", "design"])["demand"]
    assert "Candidate C13" in find(page, "c13")
    page.locator("[name=design]").select_option(label="large: 3 ports, 22 kW")
    assert f"{scores['C13', 'large']:.3g} kWh a day once established (large)" in page.locator("#details").inner_text()
    assert re.search(r"South\s+Of its 23,000 people, 50.0% are within reach", find(page, "south"))
    find(page, "Station S7")
    page.keyboard.press("Escape")
    page.locator("#map").click()
    assert "An existing station · S7" in page.locator("#details").inner_text() and not page.errors


def test_names_stay_text_in_the_page_and_its_downloads(tmp_path, tiny_encoder, new_page):
    project = Project(tmp_path).with_network(20, encoder=tiny_encoder, more='[candidates]\npath = "candidates.csv"\n')
    project.write("stations.csv", pd.read_csv(tmp_path / "stations.csv").assign(name=HOSTILE))
    columns = ["candidate_id", "name", "lon", "lat"]
    project.write("candidates.csv", pd.DataFrame([(HOSTILE, HOSTILE, *at(30, 4000))], columns=columns))
    project.build("report")
    page = opened(new_page(**PHONE), project.store.folder / "report.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    (row,) = csv.DictReader(downloaded(page, "candidates as CSV").decode("utf-8-sig").splitlines())
    (feature,) = json.loads(downloaded(page, "candidates as GeoJSON"))["features"]
    assert row["candidate_id"] == f"'{HOSTILE}" and feature["properties"]["candidate_id"] == HOSTILE
    page.locator("#candidates tbody button").click()
    assert page.locator("#details").inner_text().count(HOSTILE) == 3 + 3
    assert page.evaluate("window.ran") is None and not page.errors and page.locator("img[src=x]").count() == 0


@pytest.mark.parametrize("objective", ["npv", "coverage"])
def test_a_page_with_no_skill_recommends_no_estimate_and_is_not_garbled(tmp_path, tiny_encoder, new_page, objective):
    project = town(tmp_path, tiny_encoder, shuffled=True, objective=objective)
    page = opened(new_page(**PHONE), project.store.folder / "report.html")
    summary = page.locator("#summary").inner_text()
    assert "no better than chance" in summary and ("only on where people live" in summary) == (objective == "coverage")
    assert page.locator("[name=show]").input_value() == "people" and page.locator("#designs, #ramp").count() == 0
    page.evaluate("document.querySelectorAll('main > :not(#settings) details').forEach((each) => (each.open = true))")
    said = [
        page.locator("main").inner_text(),
        find(page, "S7"),
        find(page, "C13"),
        find(page, "{1}, {0}".format(*at(900))),
    ]
    assert "promised" not in said[1] and not [each for text in said for each in re.findall(f".*(?:{GARBLED}).*", text)]
    assert page.pdf() and not page.errors


def test_the_study_has_contents_and_the_two_pages_lead_to_each_other(city, new_page):
    page = opened(new_page(**PHONE), city.store.folder / "report.html")
    page.get_by_text("The researcher's study").click()
    page.wait_for_selector("#contents a[href='#training']")
    expect(page.locator("#contents a")).to_have_text(page.locator("h2").all_inner_texts())
    page.locator("#contents a", has_text="Training time").click()
    expect(page.locator("#training")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    rows = pd.read_csv(io.BytesIO(downloaded(page, "models new sites as CSV")))
    assert rows["accuracy"].is_monotonic_decreasing and len(rows) == 13 and rows["simulated"].all()
    page.get_by_text("The planner's report").click()
    expect(page.locator("#summary")).to_be_visible()

"""The report and Dagster's UI in headless Chromium."""

import os
import shutil
import signal
import subprocess
import time
import urllib.request
from contextlib import suppress

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from petro_pipeline_tests.support import BIN, Project, at, free_port

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH"),
]
HOSTILE = '</script><img src=x onerror="window.ran=1">{{7*7}}\''
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PAINTED = (
    "[...document.querySelectorAll('canvas.leaflet-tile')].some(c => c.getContext('2d').getImageData(0, 0, "
    "256, 256).data.some(Boolean))"
)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1500, "height": 1100})
        page.errors, page.asked = [], []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("request", lambda request: page.asked.append(request.url))
        yield page
        browser.close()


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
    assert page.pdf().count(b"/Type /Page\n") in range(2, 9)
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


@pytest.fixture
def ui(city, tmp_path):
    project, port = Project(tmp_path / "copy"), free_port()
    shutil.copytree(city.folder, project.folder)
    command = [BIN / "petro", "ui", project.file, "--lake", project.lake, "--port", str(port)]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    ) as server:
        try:
            for _ in range(240):
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/server_info"):
                    break
                time.sleep(0.5)
            yield project, f"http://127.0.0.1:{port}", psutil.Process(server.pid)
        finally:
            server.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                server.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def test_dagsters_ui_shows_the_graph_materializes_and_displays_figures(ui, page):
    project, address, server = ui
    expect.set_options(timeout=90_000)
    listening = [
        c.laddr.ip for each in server.children(recursive=True) for c in each.net_connections() if c.status == "LISTEN"
    ]
    assert set(listening) == {"127.0.0.1"}
    page.goto(f"{address}/locations/petro_pipeline.definitions/asset-groups/siting")
    expect(page.get_by_text("site_scores", exact=True).first).to_be_visible()

    page.goto(f"{address}/assets/backtest")
    page.get_by_role("button", name="Materialize").first.click()
    page.get_by_text("Select a partition").click()
    page.keyboard.type("2023-Q3")
    page.get_by_text("2023-Q3", exact=True).filter(visible=True).last.click()
    shutil.rmtree(project.store.current("backtest", "2023-Q3").folder)
    page.get_by_role("button", name="Launch").click()
    for _ in range(240):
        if list((project.store.folder / "tables/backtest/2023-Q3").iterdir()):
            break
        time.sleep(0.5)
    assert project.store.current("backtest", "2023-Q3").rows == 0

    page.goto(f"{address}/assets/stations?view=events")
    expect(page.get_by_text("S001").first).to_be_visible()
    page.goto(f"{address}/assets/study_report?view=events")
    page.get_by_text("[Show Markdown]").first.click()
    expect(figure := page.locator("img[src^='data:image/png']").first).to_be_visible()
    assert figure.evaluate("image => image.naturalWidth") > 500

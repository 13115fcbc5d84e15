"""A planner's jobs in headless Chromium, on the demo, Scotland and The Hague, at a laptop's size and a phone's."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

from petro_pipeline.report.formats import roughly
from petro_pipeline_tests.report.browsing import LAPTOP, PHONE, downloaded, fetched, find, opened, picture

pytestmark = pytest.mark.slow
STATISTICS = r"(?i)correlation|interval|NPV|IRR|PETRoberta|median|\d+_\d+_\d+"


@pytest.fixture(params=["demo", "scotland", "the-hague"])
def tables(request, real_run):
    return {each.table: each for each in real_run(request.param).store.currents().values()}


@pytest.fixture(params=[LAPTOP, PHONE], ids=["laptop", "phone"])
def page(request, new_page, tables):
    page = opened(new_page(**request.param), path := tables["report"].folder.parents[3] / "report.html")
    page.on_a_phone = request.param is PHONE
    yield page
    assert not page.errors and fetched(page) == {path.as_uri()}


def plan_of(tables):
    return tables["portfolio"].frame().merge(tables["portfolio_reasons"].frame())


def view(page):
    return page.evaluate("[history.state.centre.lon, history.state.centre.lat, history.state.zoom]")


def test_the_first_screen_says_it_all_and_nothing_scrolls_sideways(page, tables):
    plan, summary = plan_of(tables), page.locator("#summary")
    box, said = summary.bounding_box(), summary.inner_text()
    assert box["y"] + box["height"] <= page.viewport_size["height"] and not re.search(STATISTICS, said)
    assert f"uild {(plan['action'] == 'build').sum()} stations" in said and "How far to trust it" in said
    assert ("after all costs" in said) == plan["npv"].notna().all()
    top = summary.locator("li button").all_inner_texts()
    assert top == page.locator("#portfolio tbody button").all_inner_texts()[:3]
    assert all(
        name == row.place_name for name, row in zip(top, plan.itertuples(), strict=False) if row.action == "build"
    )
    held = plan["cell_id"].isin(tables["open_stations"].frame()["cell_id"]) & (plan["action"] == "build")
    assert ["already holds" in row for row in page.locator("#portfolio tbody tr").all_text_contents()] == held.tolist()
    assert not re.findall(
        r".*[a-z]{2}\.[A-Z][a-z].*",
        page.locator("#the-map, #portfolio").evaluate_all("(each) => each.map((it) => it.innerText).join()"),
    )
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert tables["report"].folder.joinpath("report.html").stat().st_size < 15e6


def test_a_site_a_station_a_town_and_a_position_are_found_by_typing(page, tables):
    site = plan_of(tables).query("action == 'build'").iloc[0]
    said = find(page, site["site"])
    assert (
        site["place_name"] in said and site["reasons"].split("; ")[0] in said and roughly(site["demand_mean"]) in said
    )
    assert f"mlat={site['lat']:.5f}&mlon={site['lon']:.5f}" in page.locator("#details a").get_attribute("href")

    station = tables["network"].frame().query("actual > 1 and demand > 1").iloc[-1]
    said = find(page, station["station_id"].lower())
    assert f"It sees {roughly(station['actual'])} " in said and f"promised {roughly(station['demand'])} (" in said

    town = tables["named_places"].frame().query("kind == 'town'").nlargest(1, "population").iloc[0]
    find(page, town["name"].upper())
    assert view(page)[:2] == pytest.approx([town["lon"], town["lat"]], abs=0.002)

    cell = tables["design_scores"].frame().query("evidence == 'ok' and demand > 1").iloc[-1]
    page.locator("[name=design]").select_option(
        label=page.locator("option", has_text=f"{cell['design']}:").inner_text()
    )
    for typed in (
        f"{cell['lat']}, {cell['lon']}",
        f"{cell['lon']:.5f} {cell['lat']:.5f}".replace(".", ","),
        cell["cell_id"],
    ):
        said = find(page, typed)
        assert (
            cell["cell_id"] in said
            and f"{roughly(cell['demand'])} {tables['verdict'].frame()['unit'].item()} once" in said
        )
    assert cell["cell_id"] in find(page, f"N{cell['lat']:.5f} {'EW'[int(cell['lon'] < 0)]}{abs(cell['lon']):.5f}")
    assert "Outside the study's area" in find(page, "10°30'S 20°15'W") and view(page)[:2] == pytest.approx(
        [-20.25, -10.5], abs=0.002
    )


def test_stations_leave_the_cells_in_sight_and_each_view_is_its_own(page, tables):
    for _ in range(2):
        with_them = picture(page)
        page.get_by_label("stations", exact=True).uncheck()
        without = picture(page)
        coloured = np.ptp(without, axis=2) > 30
        assert (np.abs(with_them - without).max(axis=2) > 60)[coloured].mean() < 0.15 and coloured.mean() > 0.02
        page.get_by_label("stations", exact=True).check()
        page.locator("#summary li button").first.click()
        page.keyboard.press("Escape")
    assert (with_them != without).any()
    page.get_by_label("Reset the view").click()
    seen, show = [], page.locator("[name=show]")
    for design in range(page.locator("[name=design] option").count()):
        page.locator("[name=design]").select_option(index=design)
        seen.append(page.locator("#legend").inner_text())
    assert len(set(seen)) == len(seen) == tables["design_scores"].frame()["design"].nunique() + 1
    pictures = []
    for option in range(show.locator("option").count()):
        show.select_option(index=option)
        pictures.append(picture(page).tobytes())
    assert len(set(pictures)) == len(pictures) >= 2 + bool(tables["coverage"].rows)
    if tables["coverage"].rows:
        page.get_by_label(re.compile("within .* of one")).check()
        assert picture(page).tobytes() != pictures[-1]


def test_the_plan_is_downloaded_whole_and_as_it_is_sorted(page, tables):
    for _ in range(2):
        page.locator("#portfolio th button", has_text="Its own demand").click()
    plan = plan_of(tables).sort_values("demand_mean", ascending=False)
    rows = pd.read_csv(io.BytesIO(downloaded(page, "plan as CSV")))
    assert (
        rows["order"].tolist()
        == plan["order"].tolist()
        == [int(each) for each in page.locator("#portfolio td:first-child").all_text_contents()]
    )
    assert rows["demand_low"].tolist() == pytest.approx(plan["demand_low"].tolist(), abs=1e-5)
    assert set(rows["simulated"]) == {tables["report"].recipe["settings"]["simulated"]}
    features = json.loads(downloaded(page, "plan as GeoJSON"))["features"]
    assert np.array([each["geometry"]["coordinates"] for each in features]) == pytest.approx(
        plan[["lon", "lat"]].to_numpy(), abs=1e-6
    )
    assert page.locator("main table").count() == page.locator("button", has_text="CSV").count()


def test_the_page_scrolls_until_the_map_is_chosen_and_back_restores_both_map_and_controls(page):
    area, first = page.locator("#map"), view(page)
    area.evaluate("(map) => map.scrollIntoView({ block: 'center' })")
    top = page.evaluate("scrollY")
    if page.on_a_phone:
        assert area.evaluate("(map) => getComputedStyle(map).touchAction") != "none"
        area.tap()
        expect(page.locator("#details h3")).to_be_in_viewport()
        assert area.evaluate("(map) => getComputedStyle(map).touchAction") == "none"
    else:
        area.hover()
        page.mouse.wheel(0, 60)
        page.wait_for_function(f"() => scrollY > {top}")
        assert view(page) == first
        area.click()
        page.mouse.wheel(0, -200)
        page.wait_for_function(f"() => history.state.zoom > {first[2]}")
    page.get_by_label("Close").click()
    page.get_by_label("Reset the view").click()
    assert view(page) == pytest.approx(first, abs=0.02)

    page.locator("[name=show]").select_option("network")
    page.get_by_label("stations", exact=True).uncheck()
    before = page.locator("#legend").inner_text()
    page.locator("#summary li button").first.click()
    page.locator("[name=show]").select_option("demand")
    for leave in (lambda: None, lambda: page.goto("about:blank")):
        leave()
        page.go_back()
        expect(page.locator("#legend")).to_have_text(before, use_inner_text=True)
        assert (
            page.locator("[name=show]").input_value() == "network"
            and not page.get_by_label("stations", exact=True).is_checked()
        )
        assert page.locator("#details").is_hidden() and view(page) == pytest.approx(first, abs=0.02)


def test_everything_opens_by_keyboard(new_page, tables):
    page = opened(new_page(**LAPTOP), tables["report"].folder / "report.html")
    focused = "document.activeElement.dataset.opens ?? document.activeElement.id"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate(focused) == "details" and page.locator("#details h3").inner_text().startswith("Site 1: ")
    page.keyboard.press("Escape")
    assert page.evaluate(focused) == "plan:1"
    for _ in range(40):
        if page.evaluate(focused) != "map":
            page.keyboard.press("Tab")
    before = view(page)
    page.keyboard.press("ArrowRight")
    page.wait_for_function(f"() => history.state.centre.lon > {before[0]} + 1e-4")
    page.keyboard.press("Enter")
    assert not page.locator("#details h3").inner_text().startswith("Site 1: ") and page.evaluate(focused) == "details"


def test_each_site_prints_as_a_page_of_its_own(new_page, tables):
    page, plan = opened(new_page(**LAPTOP), tables["report"].folder / "report.html"), plan_of(tables)

    def printed():
        return [" ".join(each.extract_text().split()) for each in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]

    whole = printed()
    with_rows = [text for text in whole[: -len(plan)] if "Build: " in text]
    assert len(with_rows) > (len(plan) > 30) and all("Order Where What" in text for text in with_rows)
    page.evaluate("print = () => {}; 0")
    page.get_by_text("Print a page for each site").click()
    assert printed() == whole[-len(plan) :]
    assert all(text.startswith(f"Site {order}: ") for order, text in enumerate(whole[-len(plan) :], 1))
    page.locator("#summary li button").nth(1).click()
    page.get_by_text("Print this site").click()
    (said,), site = printed(), plan.iloc[1]
    assert site["reasons"].split("; ")[-1] in said and roughly(site["similar_1_demand"]) in said
    assert f"{roughly(site['demand_low'])} to {roughly(site['demand_high'])}" in said
    last_year = tables["cash_flows"].frame().query("order == 2").iloc[-1]
    assert roughly(last_year["cash" if pd.notna(site["npv"]) else "demand"]) in said
    page.emulate_media(media="print")
    assert len(Image.open(io.BytesIO(page.locator("#site-2 canvas").screenshot())).getcolors(10**6)) > 100

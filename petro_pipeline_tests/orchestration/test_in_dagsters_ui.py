"""A user's everyday jobs, in headless Chromium, against one `petro ui` with its daemon. They run in order."""

import json
import os
import re
import signal
import subprocess
import time
import urllib.request
from contextlib import suppress

import duckdb
import psutil
import pytest
from playwright.sync_api import expect

from petro_pipeline_tests.support import BIN, ROOT, Project, free_port

pytestmark = pytest.mark.slow
JOBS = "/locations/petro_pipeline.definitions/jobs"
expect.set_options(timeout=90_000)


def until(condition, seconds=400, passing=OSError):
    for _ in range(seconds):
        with suppress(passing):
            if found := condition():
                return found
        time.sleep(1)
    pytest.fail(f"not within {seconds} seconds")


class Served(Project):
    def connect(self, **options):
        """A run that changed a table's columns holds the file for a moment at its end."""
        return until(lambda: Project.connect(self, **options), 20, duckdb.IOException)

    def ask(self, query):
        request = urllib.request.Request(
            f"{self.address}/graphql", json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)["data"]

    def runs(self, status):
        found = self.ask(
            f"{{runsOrError(filter: {{statuses: [{status}]}}) {{... on Runs {{results {{runId parentRunId}}}}}}}}"
        )
        return found["runsOrError"]["results"]

    def unsynced(self):
        nodes = self.ask("{assetNodes {assetKey {path} partitionKeys staleStatusByPartition}}")["assetNodes"]
        states = [
            (node["assetKey"]["path"][0], *each)
            for node in nodes
            for each in zip(node["partitionKeys"], node["staleStatusByPartition"], strict=True)
        ]
        return {f"{name}/{quarter}" for name, quarter, state in states if state == "STALE"}

    def is_idle(self):
        active = self.runs("QUEUED, STARTING, STARTED")
        ticks = re.findall("new_files_sensor skipped: .*|Creating new run", (self.folder / "ui.log").read_text())
        return not active and all("No ended quarter has new files" in tick for tick in ticks[-2:])

    def backdate(self):
        for path in self.folder.glob("*.csv"):
            os.utime(path, (time.time() - 61,) * 2)


@pytest.fixture(scope="module")
def served(tmp_path_factory, tiny_encoder):
    project, port = Served(tmp_path_factory.mktemp("ui")).with_network(6, 8, tiny_encoder), free_port()
    project.petro("run", project.file, "--until", "report")
    project.edit("pois.csv", "lon,", "east,")
    project.petro("run", project.file, "--until", "report", succeeds=False)
    project.edit("pois.csv", "east,", "lon,")
    project.backdate()
    mine = project.write("mine.py", re.search(r"```python\n(.*?)```", (ROOT / "docs/dagster.md").read_text(), re.S)[1])
    command = [BIN / "petro", "ui", project.file, "--lake", project.lake, "--port", str(port), "--definitions", mine]
    with (project.folder / "ui.log").open("w") as log:
        options = {"stdout": log, "stderr": log, "start_new_session": True}
        # As a script's background job is started.
        with subprocess.Popen(
            command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN), **options
        ) as server:
            try:
                project.address, project.server = f"http://127.0.0.1:{port}", psutil.Process(server.pid)
                until(lambda: project.runs("SUCCESS"))
                yield project
                server.terminate()
                server.wait(120)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)


def test_an_asset_says_what_it_is_for_and_shows_its_figure(served, page):
    page.goto(f"{served.address}/assets/station_clusters")
    expect(page.get_by_text("found by k-means and described in words").first).to_be_visible()
    page.goto(f"{served.address}/assets/station_clusters?view=partitions&partition=2023-Q3")
    expect(page.get_by_text("1 Partitions Selected")).to_be_visible()
    page.get_by_role("row").filter(has_text="figure_2_clusters").get_by_text("[Show Markdown]").click()
    expect(figure := page.locator("img[src^='data:image/png']").first).to_be_visible()
    assert figure.evaluate("image => image.naturalWidth") > 500
    connections = []
    for process in served.server.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            connections += process.net_connections()
    assert {each.laddr.ip for each in connections if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_failed_petro_run_shows_its_step_and_sentence_and_is_retried(served, page):
    (failed,) = served.runs("FAILURE")
    page.goto(f"{served.address}/runs/{failed['runId']}?logs=type%3ASTEP_FAILURE")
    expect(page.get_by_text("Errored (1)")).to_be_visible()
    expect(page.get_by_text("pois.csv has no column 'lon'").first).to_be_visible()
    page.get_by_role("button", name="Re-execute").locator("xpath=following::button[1]").click()
    page.get_by_text("From failure", exact=False).first.click()
    until(lambda: any(run["parentRunId"] == failed["runId"] for run in served.runs("SUCCESS")))
    assert served.stale() == {}


def test_a_new_quarter_appears_with_no_restart_and_the_sensor_takes_it_to_its_report(served, page):
    served.add_quarter().backdate()
    until((served.store.folder / "reports/2023-Q4/report.html").exists)
    until(served.is_idle)
    page.goto(f"{served.address}/assets/report?view=partitions")
    expect(page.get_by_text("Materialized (2)")).to_be_visible()
    assert served.stale() == {} and served.sql("SELECT count(*) FROM model_mlp") == [(0,)]


def test_what_a_setting_makes_stale_is_shown_by_quarter_and_one_action_reruns_it(served, page):
    before = {version.id for version in served.store.versions()}
    served.append("study.toml", "[labels]\nk = 5\n")
    stale = until(served.stale).keys()
    assert until(served.unsynced) == stale and "verdict/2023-Q3" in stale and "station_days/2023-Q3" not in stale
    page.goto(f"{served.address}/assets/verdict?view=partitions&partition=2023-Q4")
    expect(page.get_by_text("Unsynced").first).to_be_visible()
    page.goto(f"{served.address}/assets/verdict?view=checks&checkDetail=up_to_date")
    page.get_by_role("tab", name="Partitions").nth(1).click()
    expect(page.get_by_text("Failed (2)", exact=True)).to_be_visible()

    page.goto(f"{served.address}{JOBS}/bring_up_to_date/playground")
    page.get_by_role("button", name="Launch Run").click()
    until(lambda: not served.stale() and served.is_idle())
    assert served.unsynced() == set()
    assert {version.slot for version in served.store.versions() if version.id not in before} <= stale
    page.goto(f"{served.address}/assets/verdict?view=checks&checkDetail=up_to_date")
    page.get_by_role("tab", name="Partitions").nth(1).click()
    expect(page.get_by_text("Passed (2)", exact=True)).to_be_visible()


def test_the_manuals_own_asset_is_backfilled_from_the_quarter_before(served, page):
    page.goto(f"{served.address}/assets/energy_before")
    page.get_by_role("button", name="Materialize").first.click()
    page.get_by_role("button", name="All", exact=True).click()
    page.get_by_role("button", name="Launch").click()
    until(lambda: served.store.current("energy_before", "2023-Q3") and served.store.current("energy_before", "2023-Q4"))
    ((july,),) = served.sql("SELECT round(sum(energy_kwh)) FROM station_days WHERE quarter = '2023-Q3'")
    sums = "SELECT quarter, round(sum(energy_kwh)) FROM energy_before GROUP BY 1 ORDER BY 1"
    until(lambda: served.petro("sql", sums, "--csv").split()[1:] == ["2023-Q3,", f"2023-Q4,{july}"], 20)

import gc
import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from petro_pipeline.study.study_file import DEMO
from petro_pipeline_tests.support import SHARED, SMALL_CITY, Project, make_tiny_encoder
from petro_pipeline_tests.town import town

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
gc.set_threshold(20_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a fixture stay in one process, so that it is made once."""
    groups = {
        item.path: name for item in items for name in ("planned", "city", "real_run") if name in item.fixturenames
    }
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, item.path.stem)))


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Keys and caches of the tests' own, but the user's downloaded encoder."""
    home = tmp_path_factory.mktemp("home")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(cache / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        # No test cuts the power.
        patch.setattr(os, "fsync", lambda descriptor: None)
        for name in ("PETRO_STUDY", "PETRO_LAKE", "PETRO_KEY", "PETRO_SCHEDULER", "DAGSTER_HOME"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return make_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def city(tmp_path_factory, tiny_encoder):
    """A small simulated city, run through the whole graph by the petro command. Tests only read it."""
    project = Project(tmp_path_factory.mktemp("city"))
    project.write("study.toml", SMALL_CITY.format(encoder=tiny_encoder))
    project.output = project.petro("run", project.file)
    return project


@pytest.fixture(scope="session")
def planned(tmp_path_factory, tiny_encoder):
    """Tests only read it."""
    return town(tmp_path_factory.mktemp("planned"), tiny_encoder)


@pytest.fixture
def copy(planned, tmp_path):
    return Project(shutil.copytree(planned.folder, tmp_path / "copy"))


@pytest.fixture(scope="session")
def real_run(tmp_path_factory):
    """Gives the demo or a shared study, run once to its report with the real encoder. Tests only read it."""

    @cache
    def run(name):
        project = Project(tmp_path_factory.mktemp(name))
        project.file = DEMO if name == "demo" else SHARED / "studies" / f"{name}.toml"
        if not project.file.exists():
            pytest.skip("the real data in ../shared is absent")
        project.petro("run", project.file, "--until", "report", *["--quarter", "2023-Q3"] * (name == "scotland"))
        return project

    return run


@pytest.fixture
def new_page():
    """Gives a page of Chromium, which keeps its `errors` and what it `asked` for."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)

        def make(width=1500, height=1100, **options):
            page = browser.new_page(viewport={"width": width, "height": height}, **options)
            page.errors, page.asked = [], []
            page.on("pageerror", lambda error: page.errors.append(error))
            page.on("request", lambda request: page.asked.append(request.url))
            return page

        yield make
        browser.close()


@pytest.fixture
def page(new_page):
    return new_page()

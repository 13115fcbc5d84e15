import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from petro_pipeline_tests.support import SMALL_CITY, Project, make_tiny_encoder

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Threads that spin while they wait starve the other process of tests.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a fixture stay in one process, so that it is made once."""
    with_city = {item.path for item in items if "city" in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("city" if item.path in with_city else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Keys and caches of the tests' own, but the user's downloaded encoder."""
    home = tmp_path_factory.mktemp("home")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(cache / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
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


@pytest.fixture
def page():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1500, "height": 1100})
        page.errors, page.asked = [], []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("request", lambda request: page.asked.append(request.url))
        yield page
        browser.close()

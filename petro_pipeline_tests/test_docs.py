"""The manual's commands, queries and examples work."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from petro_pipeline.lake.query import query
from petro_pipeline.study.study_file import parse_study
from petro_pipeline_tests.support import BIN, BRIEF, ROOT
from scripts.write_reference_pages import PAGES

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = [block for page in MANUAL for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)]
    assert found
    return found


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_pages_are_up_to_date(name):
    assert (ROOT / "docs" / name).read_text() == PAGES[name](), "run `make docs`"


def test_the_links_lead_somewhere():
    for page in MANUAL:
        for file, anchor in re.findall(r"\]\(([^)#]*)#([^)]+)", page.read_text()):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], (page, anchor)
    links = [page.parent / link for page in MANUAL for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []


def test_the_study_examples_are_valid():
    for example in blocks("toml"):
        assert parse_study({"name": "x", "timezone": "UTC"} | tomllib.loads(example))


def test_the_queries_find_rows(city):
    for sql in blocks("sql"):
        with query(city.store, sql) as result:
            assert result.fetchall(), sql


def test_the_notebook_examples_run_in_order(city, tmp_path, monkeypatch):
    shutil.copytree(city.store.folder, tmp_path / "data_lake/simulated")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    exec("".join(examples), names := {})
    assert len(names["plan"]) and len(names["advice"]) and names["shares"].sum(axis=1) == pytest.approx(1)
    assert all(names[each]["demand"].notna().all() for each in ("rated", "by_design", "larger"))
    assert len(names["trees"].predict(names["unseen"])) == len(names["classes"]) == len(names["unseen"])


@pytest.mark.slow
def test_the_commands_run_in_order(project, tiny_encoder):
    project.with_network()
    (exports := project.folder / "exports").mkdir()
    for path in project.folder.glob("*.csv"):
        path.rename(exports / path.name)
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for command in "".join(blocks("sh")).replace("\\\n", "").splitlines():
        done = subprocess.run(command, shell=True, cwd=project.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, command + done.stderr
        if command.startswith("petro init"):
            draft = (exports / "study.toml").read_text().replace('timezone = "?"', 'timezone = "Asia/Shanghai"')
            project.write(
                "exports/study.toml", draft.replace('crs = "?"', 'crs = "WGS-84"') + BRIEF.format(encoder=tiny_encoder)
            )
    assert (project.folder / "data_lake/exports/study.html").exists()


@pytest.mark.slow
def test_it_runs_from_a_wheel_and_a_git_url_in_any_folder_without_the_network(project, tiny_encoder, tmp_path):
    def run(*command, **options):
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    pip = [
        tmp_path / "env/bin/python",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-compile",
        "--constraint",
        ROOT / "constraints.txt",
    ]
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", tmp_path / "clone")
    project.with_network(6, 4, tiny_encoder)
    petro = [tmp_path / "env/bin/petro", "run", "study.toml"]
    offline = {"cwd": project.folder, "env": os.environ | {"HF_HUB_OFFLINE": "1"}}

    run(*pip, *(tmp_path / "dist").glob("*.whl"))
    assert "built, 0 unchanged" in run(*petro, **offline)
    run(*pip, "--force-reinstall", "--no-deps", f"git+file://{tmp_path / 'clone'}")
    assert "nothing was built" in run(*petro, **offline)

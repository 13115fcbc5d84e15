"""Kills, a full disk, and runs at once. PETRO_TEST_KILLS sets the number of kills."""

import os
import random
import resource
import shutil
import subprocess
import time

import pytest

from petro_pipeline.lake.query import query
from petro_pipeline.lake.store import Store
from petro_pipeline_tests.support import BIN, Project, same_tables

pytestmark = pytest.mark.slow
KILLS = int(os.environ.get("PETRO_TEST_KILLS", "5"))


def start(project, until, **options):
    command = [BIN / "petro", "run", project.file, "--lake", project.lake, "--until", until]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def test_kills_at_random_moments_lose_nothing(tmp_path, tiny_encoder):
    calm, killed = (Project(tmp_path / name).with_network(encoder=tiny_encoder) for name in ("calm", "killed"))
    started = time.monotonic()
    calm.petro("run", calm.file, "--until", "report")
    length, chance, kills = time.monotonic() - started, random.Random(0), 0
    while kills < KILLS:
        shutil.rmtree(killed.lake, ignore_errors=True)
        stored = set()
        for _ in range(5):
            with start(killed, "report") as run:
                try:
                    assert run.wait(chance.uniform(0.05, 0.6) * length) == 0, run.stderr.read()
                    break
                except subprocess.TimeoutExpired:
                    run.kill()
                    kills += 1
            versions = Store(killed.lake / "test").versions()
            assert stored <= (stored := {version.id for version in versions})
            for version in versions:
                version.verify()
            if killed.store.exists:
                with query(killed.store, "SELECT count(*) FROM stations") as result:
                    assert result.fetchall() in ([(0,)], [(14,)])
        killed.petro("run", killed.file, "--until", "report")
        same_tables(calm, killed)


def test_a_full_disk_is_explained_and_the_next_run_finishes(project):
    project.with_network(days=4).petro("run", project.file, "--until", "station_days")
    before = project.sql("SELECT count(*) FROM station_days")
    project.with_network(days=30)
    with start(
        project,
        "station_days",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
    ) as run:
        assert "The disk is full" in run.stderr.read() and run.wait() == 1
    assert project.sql("SELECT count(*) FROM station_days") == before == [(14 * 4,)]
    project.petro("run", project.file, "--until", "station_days")
    assert project.sql("SELECT count(*) FROM station_days") == [(14 * 30,)]


def test_runs_at_once_take_turns(project):
    runs = [start(project.with_network() if n == 0 else project, "records") for n in range(3)]
    said = "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0, 0] and "Waiting for it to finish" in said
    assert project.sql("SELECT count(*) = count(DISTINCT table_name), count_if(stale) FROM versions") == [(True, 0)]


def test_damage_to_what_is_derived_is_mended(project):
    project.with_network(4, 2).petro("run", project.file, "--until", "stations")
    for name in ("dagster/history/runs.db", "current/stations/columns.parquet", "versions.csv"):
        (project.store.folder / name).write_bytes(b"damaged" * 100)
    assert "runs.db is damaged" in project.petro("run", project.file, "--until", "cells")
    assert project.sql("SELECT count(*) FROM stations") == [(4,)]

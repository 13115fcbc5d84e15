"""Scale-out, with a real scheduler and worker processes on 127.0.0.1."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Cluster
from petro_pipeline_tests.support import BIN, Project, free_port, same_tables

pytestmark = pytest.mark.slow
LOCAL = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@contextmanager
def running(*command, cwd):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=cwd) as process:
        try:
            yield process
        finally:
            process.kill()


def dask(has_package):
    prelude = "pass" if has_package else "import sys; sys.modules['petro_pipeline'] = None"
    return [sys.executable, "-c", f"{prelude}; from dask.__main__ import main; main()"]


@contextmanager
def cluster(folder, workers, lacking=None):
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    worker = [*dask(lacking != "worker"), "worker", address, *LOCAL, "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(
            running(*dask(lacking != "scheduler"), "scheduler", "--port", str(port), *LOCAL, cwd=folder)
        )
        processes = [stack.enter_context(running(*worker, cwd=folder)) for _ in range(workers)]
        client = stack.enter_context(Client(address, timeout=60))
        client.wait_for_workers(workers, timeout=60)
        yield address, client, processes


def test_a_cluster_gives_the_same_tables_even_if_a_worker_is_killed(city, tmp_path):
    project = Project(tmp_path)
    with cluster(tmp_path, 2) as (address, client, workers):
        project.write("study.toml", city.file.read_text() + f'[compute]\nscheduler = "{address}"\n')
        with subprocess.Popen(
            [BIN / "petro", "run", project.file, "--lake", project.lake],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as run:
            for line in run.stderr:
                if line.rstrip().endswith("holdout"):
                    break
            while not all(client.processing().values()):
                assert run.poll() is None
                time.sleep(0.02)
            workers[0].kill()
            said = run.stderr.read()
        assert run.returncode == 0, said
        assert len(client.scheduler_info()["workers"]) == 1
    same_tables(city, project)


def test_an_unreachable_scheduler_is_explained(project):
    env = os.environ | {"PETRO_SCHEDULER": f"tcp://127.0.0.1:{free_port()}"}
    assert "No Dask scheduler answered" in project.with_network().petro(
        "run", project.file, "--until", "cells", succeeds=False, env=env
    )
    assert not project.store.exists


@pytest.mark.parametrize("lacking", ["worker", "scheduler"])
def test_a_process_without_the_package_is_explained(tmp_path, lacking):
    with cluster(tmp_path, 1, lacking) as (address, _, _):
        with pytest.raises(PetroError, match=f"{lacking} .* cannot import petro_pipeline"):
            Cluster(address, tmp_path)

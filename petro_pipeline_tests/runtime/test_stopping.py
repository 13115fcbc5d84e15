import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from petro_pipeline.runtime.passing import passing_folder
from petro_pipeline_tests.support import BIN

STUCK = """
import pathlib, sys, threading
from petro_pipeline.runtime.passing import passing_folder
from petro_pipeline.runtime.stopping import stopping_promptly
with stopping_promptly(), passing_folder(pathlib.Path(sys.argv[2])):
    try:
        print(flush=True)
        threading.Event().wait()
    finally:
        if sys.argv[1] == "deaf":
            threading.Event().wait()
        if sys.argv[1] == "fails":
            raise RuntimeError("Query interrupted")
"""


@contextmanager
def stuck(work, folder):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", STUCK, work, folder]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options) as run:
        try:
            run.stdout.readline()
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize(
    ("sent", "work", "said"),
    [
        (signal.SIGTERM, "heeds", "KeyboardInterrupt"),
        (signal.SIGINT, "deaf", "The command was stopped"),
        (signal.SIGTERM, "fails", "The command was stopped"),
    ],
)
def test_a_signal_is_an_interrupt_and_ends_work_that_ignores_it(tmp_path, sent, work, said):
    with stuck(work, tmp_path) as run:
        run.send_signal(sent)
        assert said in run.communicate(timeout=60)[1] and run.returncode and not list(tmp_path.glob("*.passing"))


def test_it_ends_though_nobody_reads_what_it_says(tmp_path):
    with stuck("deaf", tmp_path) as run:
        run.stderr.close()
        run.terminate()
        assert run.wait(60) == 1


def test_a_killed_commands_folder_is_cleared_by_the_next_and_a_live_ones_is_not(tmp_path):
    with stuck("deaf", tmp_path), passing_folder(tmp_path):
        assert len(list(tmp_path.glob("*.passing"))) == 2
    with passing_folder(tmp_path) as ours:
        assert list(tmp_path.glob("*.passing")) == [ours]


def test_a_stopped_check_leaves_nothing_of_what_it_parsed(project):
    (temporary := project.with_network().folder / "temporary").mkdir()
    command, env = [BIN / "petro", "check", project.file], os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        assert "reading pois\n" in run.stderr and list(temporary.glob("petro-*/*"))
        run.terminate()
        assert "Traceback" not in run.stderr.read() and run.wait(60)
    assert not list(temporary.glob("petro-*"))

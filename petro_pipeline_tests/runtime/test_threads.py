import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only GNU OpenMP reports its spinning")
def test_torchs_waiting_threads_do_not_spin():
    env = {name: value for name, value in os.environ.items() if "OMP_" not in name} | {"OMP_DISPLAY_ENV": "verbose"}
    command = [sys.executable, "-c", "import petro_pipeline, torch"]
    assert "GOMP_SPINCOUNT = '0'" in subprocess.run(command, env=env, capture_output=True, text=True).stderr

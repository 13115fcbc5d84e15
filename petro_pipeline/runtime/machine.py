"""What this machine, or the container around the process, has to offer."""

import os
from functools import cache
from pathlib import Path

CGROUP_MEMORY = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@cache
def cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def memory_bytes() -> int:
    import psutil

    limits = [path.read_text().strip() for path in CGROUP_MEMORY if path.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "petro"


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "petro"

"""Small studies for tests to write, run and query."""

import hashlib
import os
import runpy
import socket
import subprocess
import sys
import tempfile
import textwrap
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import dagster as dg
import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from petro_pipeline.assets import ASSETS
from petro_pipeline.geo import METRES_PER_DEGREE
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.store import Store
from petro_pipeline.orchestration.launch import run_study
from petro_pipeline.orchestration.rehearsal import rehearse
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.check import check
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import load_study

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
BIN = Path(sys.executable).parent
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data in ../shared is absent")
Q3 = Quarter(2023, 3)

BRIEF = """
[encoder]
name = "{encoder}"
[evaluation]
folds = 3
records = 300
[petroberta]
epochs = 3
[roberta]
epochs = 2
[baselines]
epochs = 2
"""
SMALL_CITY = (
    """
name = "town"
timezone = "Asia/Shanghai"
[simulation]
size_km = 12
stations = 30
vehicles = 900
openings = 3
"""
    + BRIEF
)

GRID = Grid(500)
ROW, COL = (int(value[0]) for value in GRID.locate([114.3], [30.8]))


def at(east_m, north_m=0):
    """Longitude and latitude so many metres from the centre of the cell that the tests call (0, 0)."""
    lon, lat = GRID.centres(np.array([ROW]), np.array([COL]))
    return float(lon[0] + east_m / 500 * GRID.width(ROW)), float(lat[0] + north_m / METRES_PER_DEGREE)


def cell(east, north=0):
    return f"500_{ROW + north}_{COL + east}"


class Project:
    def __init__(self, folder):
        self.folder, self.file, self.lake = folder, folder / "study.toml", folder / "lake"

    def write(self, name, content, encoding="utf-8"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (
            content.to_csv(index=False) if isinstance(content, pd.DataFrame) else textwrap.dedent(content).lstrip("\n")
        )
        path.write_bytes(text.encode(encoding))
        return path

    def describe(self, *sections, more="", timezone="Asia/Shanghai"):
        """A study whose sections each read <section>.csv. `more` continues the last of them."""
        text = "".join(f'[{section}]\npath = "{section}.csv"\n' for section in sections)
        self.write("study.toml", f'name = "test"\ntimezone = "{timezone}"\n{text}{textwrap.dedent(more)}\n')

    def with_sessions(self, rows, header="station_id,start,end,energy_kwh", **options):
        (lon, lat), (other_lon, other_lat) = at(0), at(1500)
        self.write("stations.csv", f"station_id,lon,lat\nA,{lon},{lat}\nB,{other_lon},{other_lat}\n")
        self.write("sessions.csv", "\n".join([header, *rows]) + "\n")
        self.describe("stations", "sessions", **options)
        return self

    def with_network(self, stations=14, days=12, encoder=None, more=""):
        """Stations whose demand follows the POIs around them."""
        random = np.random.default_rng(0)
        places = [at(1000 * (n % 4), 1000 * (n // 4)) for n in range(stations)]
        sessions = [
            (
                f"S{n}",
                start,
                start + pd.Timedelta(minutes=int(random.integers(20, 200))),
                round(random.uniform(5, 30), 2),
            )
            for n in range(stations)
            for day in range(days)
            for hour in range(1 + n + int(random.integers(3)))
            for start in [pd.Timestamp(2023, 7, 1 + day, hour % 20, hour)]
        ]
        pois = [(lon + k * 1e-5, lat, "cafe") for n, (lon, lat) in enumerate(places) for k in range(1 + 2 * n)]
        self.write(
            "stations.csv",
            pd.DataFrame([(f"S{n}", *place) for n, place in enumerate(places)], columns=["station_id", "lon", "lat"]),
        )
        self.write("sessions.csv", pd.DataFrame(sessions, columns=["station_id", "start", "end", "energy_kwh"]))
        self.write("pois.csv", pd.DataFrame(pois, columns=["lon", "lat", "category"]))
        self.describe("stations", "sessions", "pois", more=more + (BRIEF.format(encoder=encoder) if encoder else ""))
        return self

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    @property
    def study(self):
        return load_study(self.file)

    @property
    def store(self):
        return Store(self.lake / self.study.name)

    @cached_property
    def history(self):
        """In memory, and of materializations alone, as storing every event takes longer than a small study does."""
        instance = dg.DagsterInstance.ephemeral()
        store = instance.event_log_storage.store_event
        instance.event_log_storage.store_event = lambda event: event.asset_materialization and store(event)
        return instance

    def run(self, until=None, quarter=None, **options):
        """What `petro run` does, in this process, and without drawing what only the UI shows."""
        with mock.patch("petro_pipeline.orchestration.reuse.describe", return_value={}):
            return run_study(ASSETS, self.study, self.lake, self.history, quarter, until, **options)

    def build(self, until, quarter=Q3, **options):
        """The tables of the quarter that were built."""
        outcome = self.run(until, quarter, **options)[str(quarter)]
        if outcome.failures:
            raise PetroError(outcome.failures[0])
        return outcome.built

    def definitions(self, **env):
        """The names in petro_pipeline.definitions, as Dagster would load them now."""
        with mock.patch.dict(os.environ, PETRO_STUDY=str(self.file), PETRO_LAKE=str(self.lake), **env):
            return SimpleNamespace(**runpy.run_path(str(ROOT / "petro_pipeline/definitions.py")))

    def execute(self, selection, quarter="2023-Q3", defs=None, **options):
        """A run of some assets, as Dagster's UI launches it."""
        defs = defs or self.definitions().defs
        keys = dg.AssetSelection.from_coercible(selection.split()).resolve(defs.resolve_asset_graph())
        options = {"instance": self.history, "partition_key": quarter, "raise_on_error": False} | options
        return defs.resolve_job_def("quarterly").execute_in_process(asset_selection=list(keys), **options)

    def append(self, name, text):
        self.write(name, (self.folder / name).read_text() + text)

    def add_quarter(self, month="2023-10"):
        """The same sessions again, in another month."""
        self.append("sessions.csv", "".join(self.sessions_in("2023-07")).replace("2023-07", month))
        return self

    def sessions_in(self, month):
        return [line for line in (self.folder / "sessions.csv").read_text().splitlines(True) if month in line]

    def stale(self):
        return dict(self.sql("SELECT table_name || '/' || quarter, stale_reason FROM versions WHERE stale"))

    def check(self):
        """What `petro check` finds, with the findings' messages as `said`."""
        checked = check(self.study, folder := Path(tempfile.mkdtemp(dir=self.folder)))
        rehearse(ASSETS, self.study, checked, folder / "lake")
        checked.said = " ".join(checked.findings["message"])
        return checked

    def read(self, source, *columns):
        """A source's rows over all quarters, as tuples. It must have no problem."""
        checked = check(self.study, Path(tempfile.mkdtemp(dir=self.folder)))
        if checked.problems:
            raise PetroError(checked.problems[0])
        return [tuple(row.values()) for row in pq.read_table(checked.tables[source], columns=list(columns)).to_pylist()]

    def connect(self, **options):
        return duckdb.connect(self.store.folder / "petro.duckdb", **options)

    def sql(self, query):
        with self.connect(read_only=True) as database:
            return database.sql(query).fetchall()

    def table(self, name, quarter=Q3):
        return self.store.current(name, str(quarter)).frame()

    def ledger(self, source):
        return dict(self.sql(f"SELECT outcome, rows FROM ledger WHERE source = '{source}'"))

    def petro(self, command, *arguments, succeeds=True, env=None):
        lake = ["--lake", self.lake] if command in ("run", "sql", "prune", "status", "rate") else []
        done = subprocess.run(
            [BIN / "petro", command, *arguments, *lake],
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=env,
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        assert "Traceback" not in done.stderr and "Warning" not in done.stderr, done.stderr
        return done.stderr + done.stdout

    def materialize(self, selection, quarter="2023-Q3"):
        command = f"asset materialize -m petro_pipeline.definitions --select {selection} --partition {quarter}"
        env = os.environ | {"PETRO_STUDY": str(self.file), "PETRO_LAKE": str(self.lake)}
        return subprocess.run(
            [BIN / "dagster", *command.split()], env=env, capture_output=True, text=True, cwd=self.folder
        )


def failures(result):
    """Each failed step of a Dagster run, with its sentence."""
    return {
        each.step_key: each.step_failure_data.user_failure_data.description for each in result.get_step_failure_events()
    }


def tables_of(project):
    """All that a query can see, but for what is said to be stale."""
    return (
        snapshot(project.store.folder / "tables"),
        snapshot(project.store.folder / "current"),
        project.store.manifest["current"],
    )


def snapshot(folder):
    return {path: path.is_dir() or hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.rglob("*")}


def stamps(folder):
    """Changes with any writing in it."""
    return {path: disk.stamp(path) for path in folder.rglob("*")}


def make_tiny_encoder(folder):
    """RoBERTa's architecture, three layers deep and 32 wide, with random weights."""
    import tokenizers
    import torch
    import transformers

    words = "traffic volume poi count low battery is medium high highest which class would a station built here fall in"
    vocabulary = ["<s>", "<pad>", "</s>", "<unk>", *words.split(), *"0123456789.()?"]
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: n for n, word in enumerate(vocabulary)}, "<unk>")
    )
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    splitters = tokenizers.pre_tokenizers
    tokenizer.pre_tokenizer = splitters.Sequence(
        [splitters.BertPreTokenizer(), splitters.Digits(individual_digits=True)]
    )
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", unk_token="<unk>"
    ).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.RobertaConfig(vocab_size=len(vocabulary), max_position_embeddings=130, **sizes)
    transformers.RobertaModel(config).save_pretrained(folder)
    return folder


def same_tables(first, second):
    """Every current table is equal, but for timings and the pages that print them."""
    ours, theirs = first.store.currents(), second.store.currents()
    assert ours.keys() == theirs.keys()
    for name in ours:
        frames = (
            each[name].frame().drop(columns=["seconds", "weights", "bytes"], errors="ignore") for each in (ours, theirs)
        )
        pd.testing.assert_frame_equal(*frames, check_exact=True, obj=name)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]

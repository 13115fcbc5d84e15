import errno
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from petro_pipeline.cli.commands import app
from petro_pipeline.lake import catalog
from petro_pipeline.lake.prune import alone, prunable, prune
from petro_pipeline.lake.query import query
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline_tests.support import Project, at, snapshot, tables_of

ENERGY = "SELECT round(sum(energy_kwh)) FROM station_days"
ANOTHER = "S1,2023-07-05 22:00:00,2023-07-05 23:00:00,100\n"


@pytest.fixture
def network(project):
    project.with_network(6, 4).build("station_days")
    return project


def test_only_what_depends_on_a_change_is_built_again(project):
    project.with_network(6, 4).build("records")
    before = snapshot(project.store.folder / "tables")
    assert project.build("records") == set() and snapshot(project.store.folder / "tables") == before
    project.append("pois.csv", "{},{},shop\n".format(*at(0)))
    assert project.build("records") == {"pois", "ledger", "set_aside", "cell_days", "station_records", "records"}
    project.append("study.toml", "[evaluation]\nfolds = 3\n")
    assert project.build("records") == {"records"}
    project.edit("study.toml", "folds = 3", "folds = 5")
    assert project.build("records") == set() and project.sql("SELECT max(new_sites) FROM records") == [(5,)]


def test_shuffled_input_rows_change_no_label(project):
    project.with_network().build("station_labels")
    labels = project.table("station_labels")
    for name in ("stations.csv", "sessions.csv"):
        header, *rows = (project.folder / name).read_text().splitlines()
        project.write(name, "\n".join([header, *sorted(rows, key=lambda row: row[::-1])]))
    assert "station_days" not in project.build("station_labels")
    shutil.rmtree(project.lake)
    project.build("station_labels")
    assert project.table("station_labels").equals(labels)


def test_a_rebuild_makes_a_version_that_then_stands(network):
    before = network.store.current("station_days", "2023-Q3")
    config = {"resources": {"lake": {"config": {"rebuild": True}}}}
    assert network.execute("station_days", run_config=config).success
    after = network.store.current("station_days", "2023-Q3")
    assert after.id != before.id and after.content == before.content and before.folder.exists()
    assert network.execute("*station_days").success and network.store.current("station_days", "2023-Q3") == after
    assert network.build("stations", rebuild=True) == {"stations"} and network.stale() == {}


def test_an_old_version_can_be_compared_and_only_a_prune_removes_it(network):
    ((before,),) = network.sql(ENERGY)
    for kwh in (100, 200):
        network.write(
            "sessions.csv",
            (network.folder / "sessions.csv").read_text().removesuffix(ANOTHER) + ANOTHER.replace("100", str(kwh)),
        )
        network.build("station_days")
    history = "SELECT round(sum(energy_kwh)) FROM history.station_days GROUP BY version ORDER BY 1"
    assert network.sql(history) == [(before,), (before + 100,), (before + 200,)]
    network.append("sessions.csv", "\n")
    network.build("station_days")
    with alone(store := network.store):
        prune(store, prunable(store, 0))
    assert network.sql(history) == [(before + 200,)]
    kept = {version.id for version in network.store.versions()}
    assert all(set(version.record["input_versions"].values()) <= kept for version in network.store.versions())
    assert sum(version.table == "sessions" for version in network.store.versions()) == 2


def test_a_users_open_connection_fails_no_run_and_their_tables_survive(network):
    ((before,),) = network.sql(ENERGY)
    script = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1]); c.sql('CREATE TABLE mine AS SELECT 42'); "
        f"print(flush=True); input(); print(c.sql('{ENERGY}').fetchall()[0][0])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, network.store.folder / "petro.duckdb"], **pipes) as user:
        user.stdout.readline()
        network.append("sessions.csv", ANOTHER)
        network.build("station_days")
        with query(network.store, ENERGY) as result:
            assert result.fetchall() == [(before + 100,)]
        assert float(user.communicate("\n")[0]) == before + 100
    assert network.sql("FROM mine") == [(42,)]


@pytest.mark.parametrize("file", ["data.parquet", "version.json"])
def test_a_damaged_file_is_named_and_then_rebuilt(network, file):
    before, path = network.sql(ENERGY), network.store.current("station_days", "2023-Q3").folder / file
    path.write_bytes(path.read_bytes().replace(b"station", b"stati0n"))
    with pytest.raises(PetroError, match=f"{path} is missing or damaged"), query(network.store, ENERGY):
        pass
    assert network.build("station_days") == {"station_days"} and network.sql(ENERGY) == before


def test_a_moved_or_copied_lake_works(network, tmp_path_factory):
    before = network.sql(ENERGY)
    with network.connect() as database:
        database.sql("CREATE TABLE mine AS SELECT 42")
    moved = Project(tmp_path_factory.mktemp("else") / "it's [here] x=1")
    shutil.copytree(network.folder, moved.folder)
    shutil.rmtree(network.lake)
    with query(moved.store, ENERGY) as result:
        assert result.fetchall() == before
    assert moved.build("station_days") == set() and moved.sql(ENERGY) == before and moved.sql("FROM mine") == [(42,)]


def test_another_study_of_the_same_name_is_refused(network, tmp_path_factory):
    other = Project(tmp_path_factory.mktemp("other")).with_network(7, 3)
    other.lake, before = network.lake, tables_of(network)
    with pytest.raises(PetroError, match="holds another study named 'test'"):
        other.build("station_days")
    assert tables_of(network) == before and network.stale() == {}
    assert "station_days" in other.build("station_days", adopt=True)


@pytest.mark.parametrize("lines", [3, 0], ids=["some rows", "nothing yet"])
def test_a_file_that_is_rewritten_while_it_is_read_is_not_stored(network, monkeypatch, lines):
    network.append("sessions.csv", ANOTHER)
    path, real = network.folder / "sessions.csv", Reader.batches
    whole, before = path.read_bytes(), network.sql(ENERGY)

    def during_an_export(reader):
        path.write_bytes(b"".join(whole.splitlines(True)[:lines]))
        try:
            yield from real(reader)
        finally:
            path.write_bytes(whole)

    with monkeypatch.context() as patch, pytest.raises(PetroError, match=r"\[sessions\] changed while"):
        patch.setattr(Reader, "batches", during_an_export)
        network.build("station_days")
    assert network.sql(ENERGY) == before
    network.build("station_days")
    assert network.sql(ENERGY) == [(before[0][0] + 100,)]


def test_a_prune_needs_no_room(network, monkeypatch):
    network.append("sessions.csv", ANOTHER)
    network.build("station_days")

    def full(*given, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "mkdir", lambda path, *given, real=os.mkdir: (real if os.path.exists(path) else full)(path))
    monkeypatch.setattr(catalog.pq, "write_table", full)
    assert CliRunner().invoke(app, ["prune", "--lake", str(network.lake), "--keep", "0", "--yes"]).exit_code == 0
    assert network.sql("SELECT count(DISTINCT version) FROM history.station_days") == [(1,)]

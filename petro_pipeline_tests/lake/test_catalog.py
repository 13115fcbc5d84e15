"""petro.duckdb, as a client other than ours meets it, and queries while a run is writing."""

import errno
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import duckdb

from petro_pipeline.lake import catalog
from petro_pipeline.lake.prune import alone, prune
from petro_pipeline.lake.query import query
from petro_pipeline.runtime import disk
from petro_pipeline_tests.lake.test_format_1 import ask

ENERGY = "SELECT round(sum(energy_kwh)) FROM station_days"


def test_the_list_of_versions_is_read_whole_while_it_is_replaced(project):
    project.with_network(4, 2).build("stations")
    store, listings = project.store, {}
    with project.connect(read_only=True) as database, ThreadPoolExecutor(1) as writer:
        for reason in ("short", "longer " * 500, 'a "b",\r\nc\\"\n', "", "NULL", "深圳"):
            with store.editing():
                store.manifest["outdated"]["stations/2023-Q3"] = reason
                catalog.refresh(store)
            written = catalog.versions_table(store, store.stale())
            assert database.sql("FROM versions").to_arrow_table().cast(written.schema) == written
            listings[reason] = (path := store.folder / catalog.LISTING).read_bytes()
        turns, seen = [*listings.values()] * 300, set()
        replacing = writer.submit(lambda: [disk.write_if_changed(path, each) for each in turns])
        while not replacing.done():
            seen |= {*database.sql("SELECT stale_reason, path FROM versions WHERE stale").fetchall()}
    place = store.current("stations", "2023-Q3").place
    assert replacing.result() and len(seen) > 1 and seen <= {(reason, place) for reason in listings}


def test_our_queries_read_the_versions_that_were_current_when_they_began(project):
    project.with_network(4, 2).build("station_days")
    with project.connect() as database:
        database.execute(f"CREATE VIEW mine AS {ENERGY}")
    ((before,),) = project.sql(ENERGY)
    with query(project.store, "SELECT 1") as begun:
        project.append("sessions.csv", "S1,2023-07-01 22:00:00,2023-07-01 23:00:00,100\n")
        project.build("station_days")
        assert begun.execute(ENERGY).fetchall() == begun.execute("FROM mine").fetchall() == [(before,)]
    assert ask(project.store.folder, ENERGY) == project.sql(ENERGY) == [(before + 100,)]


def test_the_catalog_lists_the_columns_that_each_view_has(city):
    listed = "SELECT schema_name, table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()"
    with city.connect(read_only=True) as database:
        views = {(a, b): names for a, b, names in database.sql(f"{listed} WHERE NOT internal GROUP BY ALL").fetchall()}
        assert views == {(schema, name): database.sql(f'FROM {schema}."{name}"').columns for schema, name in views}
    assert "p_class_1" in views["main", "site_scores"]


def as_format_1_left_it(project):
    store = project.store
    with project.connect() as database, store.editing():
        database.sql("FROM versions").write_parquet(listing := str(store.folder / "versions.parquet"))
        database.execute(f"CREATE OR REPLACE VIEW versions AS FROM read_parquet('{listing}')")
        store.manifest["views"] = "others"
    (store.folder / catalog.LISTING).unlink()


def test_an_earlier_lake_is_read_where_nothing_can_be_written(project, monkeypatch):
    project.with_network(4, 2).build("stations")
    as_format_1_left_it(project)
    monkeypatch.setattr(disk, "whole", mock.Mock(side_effect=OSError(errno.EROFS, "Read-only file system")))
    assert ask(project.store.folder, "SELECT count(*), (SELECT rows FROM versions) FROM stations") == [(4, 4)]


def test_a_client_that_is_open_through_an_upgrade_keeps_a_true_list_of_versions(project):
    project.with_network(4, 2).build("stations")
    as_format_1_left_it(project)
    with project.connect(read_only=True) as client:
        project.build("sessions")
        assert client.sql("SELECT table_name FROM versions").fetchall() == [("stations",), ("sessions",)]
    ask(project.store.folder, "SELECT 1")
    assert len(project.sql("FROM versions")) == 2 and not (project.store.folder / "versions.parquet").exists()


def test_a_lost_file_stops_only_the_queries_that_read_it(project):
    project.with_network(4, 2).build("sessions")
    project.store.current("sessions", "2023-Q3").path.unlink()
    with project.connect():
        assert ask(project.store.folder, "SELECT count(*) FROM stations") == [(4,)]


def test_a_damaged_old_version_does_not_hide_a_users_tables(project):
    project.with_network(4, 2).build("cell_days")
    project.store.current("cell_days", "2023-Q3").path.unlink()
    project.store.current("cell_days", "2023-Q3").path.write_bytes(b"damaged" * 100)
    with project.connect() as database, (store := project.store).editing():
        database.execute("CREATE TABLE mine AS SELECT 42")
        store.manifest["columns"] = "others"
    with store.editing():
        catalog.refresh_views(store)
    assert ask(store.folder, "FROM mine") == [(42,)] and project.store.manifest["columns"] is None


def test_prune_works_where_the_catalog_cannot_be_written(project, monkeypatch):
    project.with_network(4, 2).build("stations")
    as_format_1_left_it(project)
    monkeypatch.setattr(catalog, "create_views", mock.Mock(side_effect=duckdb.TransactionException("No space left")))
    with alone(store := project.store):
        prune(store, [])
    monkeypatch.undo()
    assert project.store.manifest["views"] is None and ask(store.folder, "SELECT count(*) FROM stations") == [(4,)]

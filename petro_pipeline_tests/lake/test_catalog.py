"""petro.duckdb, as a client other than ours meets it, and queries while a run is writing."""

import errno
from concurrent.futures import ThreadPoolExecutor

from petro_pipeline.lake import catalog
from petro_pipeline.lake.query import query
from petro_pipeline.runtime import disk
from petro_pipeline_tests.lake.test_format_1 import ask, write_lake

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


def test_an_earlier_releases_lake_is_read_where_nothing_can_be_written(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    write_lake(tmp_path)
    monkeypatch.setattr(disk, "whole", refuse)
    assert ask(tmp_path, "SELECT demand, (SELECT count(*) FROM versions) FROM site_scores") == [(12.5, 3)]

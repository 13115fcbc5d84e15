"""Puts current versions where the catalog's views and a person with a browser look for them."""

import html
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq

from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import DATA, Version, slot
from petro_pipeline.runtime import disk

PAGES = {"report": "report.html", "study_report": "study.html"}
TITLES = {"report": "The planner's report", "study_report": "The researcher's study"}
# A stored page never changes, so its date and its state are added to the copy, with a style of their own.
WARNING = "margin:1em 0;padding:.8em 1em;border:2px solid #b5533c;border-radius:6px;background:#fdf1ee;color:#222"
WITHHELD = b"<!doctype html><p>This page is withheld, as it shows a station that has since become private.</p>"


def _link_of(store: Store, version: Version) -> Path:
    return store.folder / "current" / version.table / f"{version.quarter}.parquet"


def is_published(store: Store, version: Version) -> bool:
    target = _link_of(store, version)
    if not target.exists() or not version.path.exists():
        return False
    return target.samefile(version.path) or disk.file_digest(target) == version.record["files"][DATA]


def _withheld(store: Store) -> set[str]:
    """Archived quarters that show a station which has turned private since. They cannot be made again without it."""
    if not (archived := store.manifest["archived"]):
        return set()
    lists = {each.quarter: each.frame() for each in store.currents().values() if each.table == "stations"}
    lists = {quarter: rows for quarter, rows in lists.items() if "publish" in rows}
    private = {each for quarter in lists.keys() - archived for each in lists[quarter].query("~publish")["station_id"]}
    return {
        quarter for quarter in lists.keys() & archived if private & {*lists[quarter].query("publish")["station_id"]}
    }


def publish_table(store: Store, version: Version) -> None:
    if version.path.exists() and not is_published(store, version):
        with disk.whole(_link_of(store, version)) as draft:
            try:
                os.link(version.path, draft)
            except OSError:
                shutil.copyfile(version.path, draft)
    for name in version.record["files"].keys() - {DATA, *PAGES.values()} if version.table in PAGES else ():
        if (version.folder / name).exists():
            disk.copy_if_changed(version.folder / name, store.reports / version.quarter / name)


def _with_state(store: Store, page: Version, stale: str | None, other: str | None) -> bytes:
    """`other` is the page that lies beside it, if one does."""
    made = page.record["created"]
    link = f' <a href="{PAGES[other]}">{TITLES[other]}</a>' if other else ""
    lines = [f'<p class="quiet" id="made">Made on {made[:10]} at {made[11:16]} UTC.{link}</p>']
    if stale:
        said = f"<b>This page is out of date:</b> {html.escape(stale)}. <code>petro run</code> brings it up to date."
        lines.append(f'<p role="alert" id="stale" style="{WARNING}">{said}</p>')
    elif page.quarter in store.manifest["archived"]:
        lines.append(f'<p class="quiet">{page.quarter} has left the study\'s files, and is kept as it was.</p>')
    return (
        (page.folder / PAGES[page.table]).read_bytes().replace(b"</header>", "".join([*lines, "</header>"]).encode(), 1)
    )


def _first_cause(reasons: dict[str, str], name: str) -> str | None:
    """In a reader's words: what was changed, and not the tables that it passed through."""
    while (reason := reasons.get(name, "")).endswith(" is stale"):
        name = reason.removesuffix(" is stale")
    return reason and reason.replace("its ", f"the {name.partition('/')[0]} table's ", 1)


def publish_pages(store: Store, stale: dict[str, str]) -> None:
    for quarter in (withheld := _withheld(store)):
        disk.remove(store.reports / quarter)
    pages = [
        page for page in store.currents().values() if page.table in PAGES and (page.folder / PAGES[page.table]).exists()
    ]
    places = {store.folder: [headline(store, table) for table in {page.table for page in pages}]}
    for page in pages:
        places.setdefault(store.reports / page.quarter, []).append(page)
    for folder, beside in places.items():
        for page in beside:
            other = next((each.table for each in beside if each.table != page.table), None)
            content = (
                WITHHELD
                if page.quarter in withheld
                else _with_state(store, page, _first_cause(stale, page.slot), other)
            )
            disk.write_if_changed(folder / PAGES[page.table], content)


def _days_of_service(store: Store, page: Version) -> int:
    used = page.record["input_versions"].get(slot("station_days", page.quarter), "")
    with (
        suppress(OSError, ValueError),
        pq.ParquetFile(store.folder_of("station_days", page.quarter, used) / DATA) as file,
    ):
        return int(file.read(["days"])["days"].to_numpy().clip(max=92).sum())
    return 0


def headline(store: Store, table: str) -> Version:
    """The newest quarter's page, unless it rests on under half of the station-days of one of the three before."""
    pages = {page.quarter: page for page in store.currents().values() if page.table == table}
    days = {quarter: _days_of_service(store, pages[quarter]) for quarter in sorted(pages)[-4:]}
    return pages[max(quarter for quarter in days if 2 * days[quarter] >= max(days.values()))]

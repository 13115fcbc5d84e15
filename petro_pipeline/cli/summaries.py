"""The short accounts that `petro run`, `petro status` and `petro check` give."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import pandas as pd

from petro_pipeline.cli.output import show, show_table
from petro_pipeline.lake.publishing import PAGES, headline
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version, slot

if TYPE_CHECKING:
    from petro_pipeline.sources.quality.check import Checked

TOP = 3
ARCHIVED = (
    "has left the study's files, wholly or in part, and is kept as it was. "
    "`petro run --quarter {0}` builds it from what is left, and `petro prune --quarter {0} --yes` deletes it."
)


def _scores(scores: pd.DataFrame) -> None:
    accuracy = scores.assign(
        text=[f"{row.accuracy:.0%} ({row.accuracy_low:.0%} to {row.accuracy_high:.0%})" for row in scores.itertuples()]
    )
    order = scores[scores["protocol"] == "new_sites"].sort_values("accuracy", ascending=False)["model"]
    table = accuracy.pivot(index="model", columns="protocol", values="text").loc[order, ["new_sites", "shuffled"]]
    show("\nAccuracy, with 95% intervals. Believe new sites: shuffled folds reward recognising a station.")
    show_table(["model", "new sites", "shuffled"], table.itertuples())


def _top_cells(sites: pd.DataFrame, verdict: pd.Series) -> None:
    top = sites[(sites["evidence"] == "ok") & ~sites["excluded"]].nsmallest(TOP, "rank")
    show(f"\nTop cells, in {verdict['unit']}:")
    rows = [
        (
            int(row.rank),
            row.place_name,
            row.cell_id,
            f"{row.demand:,.1f}",
            f"{row.demand_low:,.1f} to {row.demand_high:,.1f}",
        )
        for row in top.itertuples()
    ]
    show_table(["rank", "where", "cell", "demand", "80% range"], rows, right=(0, 3))


def _plan(tables: dict[str, Version], verdict: pd.Series) -> None:
    from petro_pipeline.report import plan_sentences

    total, years = (
        tables["plan_totals"].frame().iloc[0],
        tables["assumptions"].frame().set_index("name")["value"]["years"],
    )
    show(f"\nPlan: {' '.join(plan_sentences.headline(total, verdict['unit'], years, tables['sensitivity'].frame()))}")
    first = tables["portfolio"].frame().merge(tables["portfolio_reasons"].frame())[:TOP]
    show_table(
        ["order", "action", "design", "where", "site"],
        first[["order", "action", "design", "place_name", "site"]].to_numpy(),
        right=(0,),
    )


def summarize_run(store: Store, quarter: str, asked: Collection[str], built: int) -> None:
    tables = {name: version for name in asked if (version := store.current(name, quarter))}
    study = store.manifest["study"]
    if quarter in store.manifest["archived"]:
        show(f"\n{study['name']}, {quarter}: {ARCHIVED.format(quarter)}", "bold")
        return
    work = f"{built} built, {len(asked) - built} unchanged" if built else "nothing has changed, so nothing was built"
    show(f"\n{study['name']}, {quarter}{' (simulated data)' * study['simulated']}: {work}.", "bold")
    for reason in sorted({version.lacks for version in tables.values() if version.lacks}):
        show(f"\n{reason}", "yellow")
    if "model_scores" in tables and tables["model_scores"].rows:
        _scores(tables["model_scores"].frame())
    if "verdict" in tables:
        verdict = tables["verdict"].frame().iloc[0]
        show(f"\nVerdict: {verdict['skill']}. {verdict['sentence']}")
        if {"plan_totals", "sensitivity", "portfolio_reasons"} <= tables.keys() and tables["plan_totals"].rows:
            _plan(tables, verdict)
        elif "site_scores" in tables and verdict["skill"] != "none":
            _top_cells(tables["site_scores"].frame(), verdict)
    show(f"\nTables: {store.folder / 'petro.duckdb'}")
    for name, title in (("study_report", "Study"), ("report", "Report")):
        if name in tables:
            show(f"{title}: {store.reports / quarter / PAGES[name]}")
    if "report" in tables and (first := headline(store, "report")).quarter < quarter:
        show(f"{quarter} has much less data so far, so {store.folder / PAGES['report']} stays {first.quarter}'s.")


def summarize_status(store: Store, covered: Collection[str], tables: Collection[str]) -> None:
    stale, currents = store.stale(), store.currents()
    for quarter in sorted({*covered, *(version.quarter for version in currents.values())}):
        names = [version.table for version in currents.values() if version.quarter == quarter]
        behind = [(name, stale[slot(name, quarter)]) for name in names if slot(name, quarter) in stale]
        counts = {"up to date": len(names) - len(behind), "stale": len(behind)}
        counts["not built"] = len({*tables} - {*names}) if quarter in covered else 0
        state = ", ".join(f"{count} {word}" for word, count in counts.items() if count) + "."
        show(f"{quarter}: {ARCHIVED.format(quarter) if quarter in store.manifest['archived'] else state}", "bold")
        if behind:
            show_table(["stale", "why"], behind)
            show()
    if any(currents[name].is_users_own for name in stale):
        show("A table of your own is brought up to date by materializing it in Dagster.")
    if not all(currents[name].is_users_own for name in stale):
        show("`petro run` reruns just what is stale or not built. In Dagster's UI, launch the job bring_up_to_date.")


def summarize_check(checked: Checked) -> None:
    rows = []
    for source, entries in checked.ledger.groupby("source", sort=False):
        entries = entries.sort_values("outcome", key=lambda outcome: outcome != "kept", kind="stable")
        total = {
            "outcome": "total",
            "rows": entries["rows"].sum(),
            "energy_kwh": entries["energy_kwh"].sum(min_count=1),
        }
        for entry in [*entries.to_dict("records"), total]:
            energy = "" if pd.isna(entry["energy_kwh"]) else f"{entry['energy_kwh']:,.2f}"
            rows.append(
                (
                    source,
                    entry["outcome"],
                    f"{entry['rows']:,}",
                    energy,
                    "fault" if entry.get("fault") else "",
                )
            )
    show_table(["source", "outcome", "rows", "kWh", ""], rows, right=(2, 3))
    show()
    for finding in checked.findings.itertuples():
        show(f"{finding.level.title()}: {finding.message}", "yellow" if finding.level == "warning" else "")
    for problem in checked.problems:
        show(f"Problem: {problem}", "red")
    if checked.problems:
        show("\nThe problems above would stop a run.", "bold")
    elif checked.lacks:
        show(
            f"\nThe sources can be read, but a run will stop before its report until the study has {checked.lacks}.",
            "bold",
        )
    else:
        show("\nThe sources can be read, and nothing in them will stop a run.", "bold")
        show(checked.cost)

"""The petro command. Each subcommand imports what it needs, so that --help is instant."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from petro_pipeline.runtime.errors import PetroError, explaining_a_full_disk

app = typer.Typer(
    help="Where an EV charging station will do well, and how far to trust that.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyFile = Annotated[
    Path | None, typer.Argument(envvar="PETRO_STUDY", help="A study file. Without one, the simulated city.")
]
Lake = Annotated[Path, typer.Option(envvar="PETRO_LAKE", help="The lake's folder.")]
Which = Annotated[
    str | None,
    typer.Option("--study", envvar="PETRO_STUDY", help="A study's name or file, if the lake has several."),
]
DEFAULT_LAKE = Path("data_lake")


def _complain(error: object) -> None:
    from petro_pipeline.cli.output import printable

    print(f"Error: {printable(error)}", file=sys.stderr)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        with explaining_a_full_disk():
            yield
    except BrokenPipeError:
        raise
    except (PetroError, OSError) as error:
        _complain(error)
        raise typer.Exit(1) from None


@app.callback()
def _collect_less_often() -> None:
    # The libraries' million objects live to the end, and Python would spend seconds on going through them.
    gc.set_threshold(20_000)


@app.command()
def run(
    study: StudyFile = None,
    lake: Lake = DEFAULT_LAKE,
    quarter: Annotated[str | None, typer.Option(help="Such as 2023-Q3. By default, all that the data covers.")] = None,
    until: Annotated[str | None, typer.Option(help="Run only this asset and what it needs.")] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Build even what has not changed.")] = False,
    adopt: Annotated[bool, typer.Option("--adopt", help="Take over the lake's study of the same name.")] = False,
    new_key: Annotated[bool, typer.Option("--new-key", help="Go on without the lake's pseudonym key.")] = False,
) -> None:
    """Run the pipeline, skipping what has not changed."""
    from petro_pipeline.cli.output import progress_bars
    from petro_pipeline.cli.summaries import summarize_run
    from petro_pipeline.lake.store import Store
    from petro_pipeline.orchestration.shortcut import Shortcut
    from petro_pipeline.study.quarters import Quarter, known_quarters
    from petro_pipeline.study.study_file import load_study

    with _plain_errors():
        settings, named = load_study(study), Quarter.parse(quarter) if quarter else None
        if named and named not in (known := known_quarters()):
            raise PetroError(f"There is no data for {named}: quarters run from {known[0]} to {known[-1]}.")
        store, options = Store(lake / settings.name), {"rebuild": rebuild, "adopt": adopt, "new_key": new_key}
        shortcut = Shortcut(settings, store, named, until)
        if not any(options.values()) and (asked := shortcut.asked()):
            for each, names in asked.items():
                summarize_run(store, each, names, 0)
            return

        from petro_pipeline.assets import ASSETS
        from petro_pipeline.orchestration.instance import open_history
        from petro_pipeline.orchestration.launch import run_study

        with progress_bars(store.folder), open_history(store) as instance:
            outcomes = run_study(ASSETS, settings, lake, instance, named, until, **options)
        for each, outcome in outcomes.items():
            if not outcome.failures:
                summarize_run(Store(store.folder), each, outcome.asked, len(outcome.built))
    if failures := dict.fromkeys(message for outcome in outcomes.values() for message in outcome.failures):
        for message in failures:
            _complain(message)
        raise typer.Exit(1)
    shortcut.remember({each: sorted(outcome.asked) for each, outcome in outcomes.items()})


@app.command()
def status(lake: Lake = DEFAULT_LAKE, study: Which = None) -> None:
    """Show, for each quarter, which tables are out of date and why."""
    from petro_pipeline.assets import ASSETS
    from petro_pipeline.cli.summaries import summarize_status
    from petro_pipeline.lake.origin import study_of
    from petro_pipeline.lake.query import find_store
    from petro_pipeline.orchestration.staleness import survey
    from petro_pipeline.runtime import progress

    with _plain_errors():
        settings, covered = study_of(store := find_store(lake, study)), list[str]()
        if settings:
            covered, unreadable = survey(settings, store)
        if not settings or unreadable:
            progress.say(str(unreadable) if settings else "The study file is gone, so this is as the last run left it.")
        summarize_status(store, covered, [spec.key.to_user_string() for asset in ASSETS for spec in asset.specs])


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="A folder of exports.")],
    out: Annotated[Path | None, typer.Option(help="Where to write. By default study.toml in the folder.")] = None,
) -> None:
    """Draft a study file from a folder of exports."""
    from petro_pipeline.cli.output import show
    from petro_pipeline.study.drafting.sections import write_draft

    with _plain_errors():
        questions = write_draft(folder, target := out or folder / "study.toml")
    show(f"Wrote {target}.")
    for line, question in questions:
        show(f"  line {line}: {question}")
    show('Replace each "?" with its answer, then run' if questions else "Read it through, then run", "bold")
    show(f"  petro check {target}")


@app.command()
def check(
    study: StudyFile = None,
    set_aside: Annotated[
        Path | None, typer.Option(help="Write the rows that were set aside to this new CSV file.")
    ] = None,
) -> None:
    """Read the study's sources and say what a run will meet and cost, training and storing nothing."""
    from petro_pipeline.assets import ASSETS
    from petro_pipeline.cli.output import progress_bars
    from petro_pipeline.cli.summaries import summarize_check
    from petro_pipeline.orchestration.rehearsal import rehearse
    from petro_pipeline.report.exports import write_csv
    from petro_pipeline.runtime import passing
    from petro_pipeline.runtime.stopping import stopping_promptly
    from petro_pipeline.simulation.files import with_files
    from petro_pipeline.sources.quality.check import check as check_sources
    from petro_pipeline.sources.reading.parsed import parsing_once
    from petro_pipeline.study.quarters import Quarter
    from petro_pipeline.study.study_file import load_study

    with _plain_errors(), stopping_promptly(), ExitStack() as stack:
        if set_aside and set_aside.exists():
            raise PetroError(f"{set_aside} exists, and is not written over. Name a new file.")
        settings = with_sources = load_study(study)
        stack.callback(passing.clear, folder := passing.private_folder())
        with progress_bars(folder), parsing_once(folder):
            if settings.simulation:
                with_sources = with_files(settings, Quarter.parse(settings.simulation.quarter))
            checked = check_sources(with_sources, folder)
            rehearse(ASSETS, settings, checked, folder / "lake")
        summarize_check(checked)
        if set_aside:
            write_csv([checked.set_aside], set_aside)
    raise typer.Exit(bool(checked.problems))


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="Any DuckDB query on the catalog's views.")],
    lake: Lake = DEFAULT_LAKE,
    study: Which = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print every row, as CSV.")] = False,
) -> None:
    """Query the catalog."""
    from petro_pipeline.cli.results import print_csv, print_rows
    from petro_pipeline.lake.query import find_store
    from petro_pipeline.lake.query import query as run_query
    from petro_pipeline.orchestration.staleness import notice_changes

    with _plain_errors():
        notice_changes(store := find_store(lake, study))
        with run_query(store, query) as result:
            (print_csv if csv else print_rows)(result)


@app.command()
def rate(
    file: Annotated[Path | None, typer.Argument(help="Places, with the columns of [candidates].")] = None,
    lon: Annotated[float | None, typer.Option(help="One place's longitude, in WGS-84.")] = None,
    lat: Annotated[float | None, typer.Option(help="Its latitude.")] = None,
    design: Annotated[
        str | None, typer.Option(help="One of the study's designs. By default the typical station.")
    ] = None,
    ports: Annotated[int | None, typer.Option(help="In place of a design.")] = None,
    dc_ports: Annotated[int | None, typer.Option(help="How many of the ports are fast.")] = None,
    power_kw: Annotated[float | None, typer.Option(help="The strongest port's power.")] = None,
    lake: Lake = DEFAULT_LAKE,
    study: Which = None,
    quarter: Annotated[str | None, typer.Option(help="Whose fit to use. By default that of report.html.")] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print every row and column, as CSV.")] = False,
) -> None:
    """Rate one place or a file of them from the stored fit, fitting and storing nothing."""
    with _plain_errors():
        if (lon is None, lat is None) != (file is not None,) * 2:
            raise PetroError("Give either a file of places, or both --lon and --lat.")

        import pandas as pd

        from petro_pipeline.api import open_study
        from petro_pipeline.cli.ratings import print_ratings
        from petro_pipeline.report.exports import send_csv
        from petro_pipeline.siting.designs import TYPICAL

        results = open_study(study, lake)
        places = file or pd.DataFrame({"lon": [lon], "lat": [lat]}, ["--lon, --lat"])
        bare = not (file or csv or design) and (ports, dc_ports, power_kw) == (None, None, None)
        asked = [*dict.fromkeys([TYPICAL, *results.designs(quarter)])] if bare else design
        rated = results.rate(places, asked, ports=ports, dc_ports=dc_ports, power_kw=power_kw, quarter=quarter)
        if csv:
            send_csv(rated, sys.stdout.buffer)
        else:
            print_ratings(rated, from_a_file=bool(file))


@app.command()
def ui(
    study: StudyFile = None,
    lake: Lake = DEFAULT_LAKE,
    port: int = 3000,
    definitions: Annotated[
        Path | None, typer.Option(exists=True, help="A Python file that adds assets of your own.")
    ] = None,
) -> None:
    """Start Dagster's UI, the schedule and the sensor on 127.0.0.1."""
    from petro_pipeline.orchestration.launch import start_ui
    from petro_pipeline.study.study_file import load_study

    with _plain_errors():
        start_ui(load_study(study), lake, port, definitions)


@app.command()
def prune(
    lake: Lake = DEFAULT_LAKE,
    study: Which = None,
    keep: Annotated[int, typer.Option(min=0, help="Newest versions of each table and quarter to keep.")] = 2,
    quarter: Annotated[str | None, typer.Option(help="Also delete this quarter, which has left the files.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Delete. Without it, only list what would go.")] = False,
) -> None:
    """Delete old versions, sparing the current ones and whatever a kept version was made from."""
    from petro_pipeline.cli.output import show
    from petro_pipeline.lake.prune import alone, prunable
    from petro_pipeline.lake.prune import prune as delete
    from petro_pipeline.lake.query import find_store

    with _plain_errors(), ExitStack() as locks:
        store = find_store(lake, study)
        if yes:
            locks.enter_context(alone(store))
        for version in (versions := prunable(store, keep, quarter)):
            show(version.place)
        if yes:
            delete(store, versions, quarter)
    show(f"{len(versions)} versions " + ("deleted." if yes else "would be deleted. Add --yes to delete them."))

"""The petro command. Each subcommand imports what it needs, so that --help is instant."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from petro_pipeline.runtime.errors import PetroError, suggestion

if TYPE_CHECKING:
    from petro_pipeline.lake.store import Store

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


def _complain(error: Exception) -> None:
    from petro_pipeline.cli.output import printable

    print(f"Error: {printable(error)}", file=sys.stderr)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (PetroError, OSError) as error:
        _complain(error)
        raise typer.Exit(1) from None


def _store(lake: Path, study: str | None) -> "Store":
    from petro_pipeline.lake.query import find_store
    from petro_pipeline.study.study_file import load_study

    return find_store(lake, load_study(study).name if study and Path(study).is_file() else study or None)


@app.command()
def run(
    study: StudyFile = None,
    lake: Lake = DEFAULT_LAKE,
    quarter: Annotated[str | None, typer.Option(help="Such as 2023-Q3. By default, all that the data covers.")] = None,
    until: Annotated[str | None, typer.Option(help="Run only this asset and what it needs.")] = None,
    adopt: Annotated[bool, typer.Option("--adopt", help="Take over the lake's study of the same name.")] = False,
    new_key: Annotated[bool, typer.Option("--new-key", help="Go on without the lake's pseudonym key.")] = False,
) -> None:
    """Run the pipeline, skipping what has not changed."""
    from petro_pipeline.assets import STEPS
    from petro_pipeline.assets.run import Run, needed_for
    from petro_pipeline.cli.output import progress_bars
    from petro_pipeline.cli.summaries import summarize_run
    from petro_pipeline.sources.quality.coverage import covered_quarters
    from petro_pipeline.study.quarters import Quarter, known_quarters
    from petro_pipeline.study.study_file import load_study

    with _plain_errors():
        settings, failures = load_study(study), set()
        if until and until not in STEPS:
            raise PetroError(f"There is no asset '{until}'. {suggestion(until, STEPS)}")
        names = needed_for(until) if until else frozenset(STEPS)
        for each in [Quarter.parse(quarter)] if quarter else covered_quarters(settings):
            if each not in (known := known_quarters()):
                raise PetroError(f"There is no data for {each}: quarters run from {known[0]} to {known[-1]}.")
            # One quarter's trouble does not keep the later ones from running.
            try:
                job = Run(settings, lake, each)
                with progress_bars(job.store.folder, str(each)) as bars, job.open():
                    if pending := job.prepare(names, adopt=adopt, new_key=new_key):
                        from petro_pipeline.assets.launch import materialize

                        bars.expect(len(pending))
                        materialize(job, pending)
                summarize_run(job.store, str(each), names, len(job.built))
            except PetroError as error:
                if str(error) not in failures:
                    _complain(error)
                failures.add(str(error))
    raise typer.Exit(bool(failures))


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
    """Read the study's sources and report on them, training and storing nothing."""
    from tempfile import TemporaryDirectory

    from petro_pipeline.assets.rehearsal import rehearse
    from petro_pipeline.cli.summaries import summarize_check
    from petro_pipeline.report.exports import write_csv
    from petro_pipeline.simulation.files import with_files
    from petro_pipeline.sources.quality.check import check as check_sources
    from petro_pipeline.study.quarters import Quarter
    from petro_pipeline.study.study_file import load_study

    with _plain_errors(), TemporaryDirectory(prefix="petro-check-") as folder:
        if set_aside and set_aside.exists():
            raise PetroError(f"{set_aside} exists, and is not written over. Name a new file.")
        settings = with_sources = load_study(study)
        if settings.simulation:
            with_sources = with_files(settings, Quarter.parse(settings.simulation.quarter))
        checked = check_sources(with_sources, Path(folder))
        rehearse(settings, checked, Path(folder, "lake"))
        summarize_check(checked)
        if set_aside:
            write_csv(checked.set_aside, set_aside)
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
    from petro_pipeline.lake.query import query as run_query

    with _plain_errors(), run_query(_store(lake, study), query) as result:
        (print_csv if csv else print_rows)(result)


@app.command()
def ui(study: StudyFile = None, lake: Lake = DEFAULT_LAKE, port: int = 3000) -> None:
    """Start Dagster's UI, the schedule and the sensor on 127.0.0.1."""
    from petro_pipeline.assets.launch import start_ui
    from petro_pipeline.study.study_file import load_study

    with _plain_errors():
        start_ui(load_study(study), lake, port)


@app.command()
def prune(
    lake: Lake = DEFAULT_LAKE,
    study: Which = None,
    keep: Annotated[int, typer.Option(min=0, help="Newest versions of each table and quarter to keep.")] = 2,
    yes: Annotated[bool, typer.Option("--yes", help="Delete. Without it, only list what would go.")] = False,
) -> None:
    """Delete old versions, sparing the current ones and whatever a kept version was made from."""
    from petro_pipeline.cli.output import show
    from petro_pipeline.lake.prune import prunable
    from petro_pipeline.lake.prune import prune as delete

    with _plain_errors(), (store := _store(lake, study)).locked():
        for version in (versions := prunable(store, keep)):
            show(version.place)
        if yes:
            delete(store, versions)
    show(f"{len(versions)} versions " + ("deleted." if yes else "would be deleted. Add --yes to delete them."))

"""`petro run` and `petro ui`, which share one history in the lake."""

import logging
import os
import re
import signal
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import dagster as dg

from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import DamagedFile
from petro_pipeline.orchestration import same_study
from petro_pipeline.orchestration.instance import JOB, LOCATION, dagster_home, fail_dead_runs
from petro_pipeline.orchestration.project import Project, quarters_of
from petro_pipeline.orchestration.pseudonym_key import is_another_key
from petro_pipeline.orchestration.session import PLANNING, RESEARCH
from petro_pipeline.orchestration.staleness import survey
from petro_pipeline.runtime import disk, progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.stopping import STOPPED
from petro_pipeline.sources.reading.parsed import parsing_once
from petro_pipeline.sources.values.pseudonyms import PSEUDONYMIZED
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study

INTERRUPTS = re.compile(r"^(KeyboardInterrupt|[\w.]*DagsterExecutionInterruptedError)\b", re.MULTILINE)
MODULE = "python_module", {"module_name": LOCATION}


@dataclass
class Outcome:
    """Of one quarter."""

    asked: set[str]
    built: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)


def _why(failure: dg.DagsterEvent) -> str:
    found = failure.step_failure_data
    if found.user_failure_data:
        return str(found.user_failure_data.description)
    return f"{failure.step_key} failed unexpectedly.\n{found.error and (found.error.cause or found.error).to_string()}"


def materialize(
    project: Project, instance: dg.DagsterInstance, quarter: str, outcome: Outcome, names: Collection[str], **lake: bool
) -> None:
    """One Dagster run. `lake` configures that resource."""
    progress.listener().starting(quarter, len(names))
    # It would warn of each check whose step is skipped after a failure, and bury the failure.
    logging.getLogger("dagster._core.execution.plan.active").setLevel(logging.ERROR)
    result = project.definitions.resolve_job_def(JOB).execute_in_process(
        run_config={
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
            "resources": {"lake": {"config": lake}},
        },
        instance=instance,
        partition_key=quarter,
        asset_selection=[*map(dg.AssetKey, names)],
        tags={"petro/launched_by": "petro run"},
        raise_on_error=False,
    )
    made = [event.materialization for event in result.get_asset_materialization_events()]
    outcome.built |= {each.asset_key.to_user_string() for each in made if each.metadata["rebuilt"].value}
    outcome.failures += map(_why, result.get_step_failure_events())
    errors = (event.step_failure_data.error for event in result.get_step_failure_events())
    if not (result.success or outcome.failures) or any(INTERRUPTS.search(each.to_string()) for each in errors if each):
        raise PetroError(STOPPED)


def _set_aside_damaged(store: Store, quarter: str, names: Iterable[str]) -> None:
    for name in names:
        try:
            if version := store.current(name, quarter):
                version.verify()
        except DamagedFile as error:
            store.set_aside(error)


def run_study(
    assets: Sequence[dg.AssetsDefinition],
    study: Study,
    lake: Path,
    instance: dg.DagsterInstance,
    quarter: Quarter | None = None,
    until: str | None = None,
    **options: bool,
) -> dict[str, Outcome]:
    """Materialize what is out of date, every quarter's report before any research. One's failure stops no other."""
    file, store = str(study.file or ""), Store(lake / study.name)
    with parsing_once(store.work) as parses:
        fail_dead_runs(instance)
        covered, unreadable = survey(study, store)
        project = Project(assets, file, lake, [*quarters_of(file, lake, parse=False), *[str(quarter)] * bool(quarter)])
        goals = project.needed_for([until] if until else project.specs)
        if unreadable and not quarter:
            # So that the history has the step that fails.
            quarter, goals = Quarter.parse(project.quarters[-1]), goals | project.needed_for(["station_days"])
        else:
            unreadable = None
        outcomes = {
            each: Outcome(goals) for each in ([str(quarter)] if quarter else sorted({*covered, *store.quarters()}))
        }
        if len(outcomes) > 1 and not files.is_by_quarter(study, "traces"):
            parses.sections.add("traces")

        def run(each: str, among: set[str]) -> None:
            if outcomes[each].failures:
                return
            _set_aside_damaged(store := Store(lake / study.name), each, among)
            if not (known := same_study.is_known(study, store)):
                survey(study, store)
            names, archived = project.behind(store, instance, each, goals), each in store.manifest["archived"]
            if bool(quarter) if archived else options.get("rebuild"):
                names = goals
            elif not archived:
                # The lake takes note of another study file or key only in a run.
                names |= project.following(PSEUDONYMIZED) if is_another_key(store) else set()
                names |= set() if known and store.manifest.get("key") and not options.get("new_key") else {"stations"}
            if names & among:
                materialize(project, instance, each, outcomes[each], names & among, **options)

        *earlier, last = outcomes
        for each in earlier:
            run(each, goals & project.in_lane(PLANNING))
        run(last, goals)
        for each in earlier:
            run(each, goals & project.in_lane(RESEARCH))
        for later in (each for each in project.quarters if each > last and not outcomes[last].failures):
            if lagging := project.only_lags(Store(store.folder), later):
                materialize(project, instance, later, outcomes.setdefault(later, Outcome(lagging)), lagging)
        if unreadable:
            outcomes[last].failures = [str(unreadable)]
        return outcomes


def start_ui(study: Study, lake: Path, port: int, definitions: Path | None) -> None:
    """Becomes `dagster dev`, so that signals reach it directly."""
    os.environ |= {
        "DAGSTER_HOME": str(dagster_home(Store(lake / study.name))),
        "PETRO_LAKE": str(lake.absolute()),
        "PETRO_STUDY": str(study.file or ""),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
    }
    kind, place = ("python_file", {"relative_path": str(definitions.absolute())}) if definitions else MODULE
    workspace = Path(os.environ["DAGSTER_HOME"], "workspace.yaml")
    disk.write_json(workspace, {"load_from": [{kind: {**place, "location_name": LOCATION}}]})
    command = ["-m", "dagster", "dev", "-w", str(workspace), "-h", "127.0.0.1", "-p", str(port)]
    # Dagster treats SIGTERM as it finds Ctrl-C treated, and a script's background jobs ignore that.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(sys.executable, [sys.executable, *command])

"""The sensor, which keeps the lake and the UI in step with the study's files."""

import json
import time
import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from petro_pipeline.lake.store import LANES, Store
from petro_pipeline.lake.version import slot
from petro_pipeline.orchestration.ingredients import stamps_of
from petro_pipeline.orchestration.instance import JOB, fail_dead_runs
from petro_pipeline.orchestration.project import Project, quarters_of
from petro_pipeline.orchestration.schedule import running_quarter, why_not_yet
from petro_pipeline.orchestration.staleness import CHANGED
from petro_pipeline.orchestration.survey import bring_up_to_date, shown_as_stale, survey_job
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import SOURCES, load_study

# Dagster warns of its own call, as it gives a sensor its jobs.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer `SensorDefinition", dg.BetaWarning)

SETTLED_SECONDS = 60
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 60, 6 * 3600
LANE, TASK = "petro/lane", "petro/task"
ENDED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


@dataclass
class _Tick:
    """One look. It reads no data, so it takes no longer for a large study. The fields last from one to the next."""

    seen: str = ""
    owed: dict[str, list[str]] = field(default_factory=dict)
    """The assets that each quarter is to get."""
    answered: dict[str, str] = field(default_factory=dict)
    """The last thing of each kind that has been acted on."""

    def look(self, loaded: Project, instance: dg.DagsterInstance, origin: Any) -> dg.SensorResult:
        """`origin` is the code server that `loaded` is in, if it is one that can reload."""
        file, lake = loaded.study_file, loaded.lake
        self.instance, self.study, self.quarters = instance, load_study(file), loaded.quarters
        if not self._files_have_settled():
            return dg.SensorResult(skip_reason="Files have changed. They will be read once they have stayed the same.")
        self.store = Store(lake / self.study.name)
        self.project = now = Project(loaded.plain, file, lake, quarters_of(file, lake, parse=False))
        surveys = [each.dagster_run for each in self._runs({TASK: self._task("survey")}, 1)]
        surveyed = bool(surveys) and surveys[0].is_success
        if not surveyed and (request := self._attempt("survey", job_name=survey_job.name)):
            return dg.SensorResult([request])
        if not (surveys and surveys[0].is_finished):
            return dg.SensorResult(skip_reason="The files await their survey.")
        differs = (now.quarters, now.code_versions) != (loaded.quarters, loaded.code_versions)
        # Static keys are what lets `dagster asset materialize --partition` work with no history, and need a reload.
        if self._is_new("reload", disk.digest([now.quarters, now.code_versions]) * differs) and origin:
            origin.reload_location(self.instance).cleanup()
            return dg.SensorResult(skip_reason="The study has changed, so its definitions were reloaded.")
        self._note_what_is_owed()
        requests = self._requests()
        # A run shows its tables as up to date, though it may fail before they are current, or leave others stale.
        ended = "".join(self._last(ENDED, job_name=name) for name in (JOB, "__ASSET_JOB"))
        if self._is_new("ended", ended) and (self.store.stale() or shown_as_stale(instance)):
            requests.append(dg.RunRequest(job_name=survey_job.name))
        idle = f"Waiting to run {', '.join(sorted(self.owed))}." if self.owed else "No ended quarter has new files."
        idle = idle if surveyed else f"The files could not be surveyed: run {surveys[0].run_id[:8]} says why."
        return dg.SensorResult(requests, None if requests else idle)

    def _files_have_settled(self) -> bool:
        stamps = stamps_of(self.study)
        seen, self.seen = self.seen, disk.digest(stamps)
        written = [modified / 1e9 for path, (*_, modified, _) in stamps.items() if path != str(self.study.file)]
        return seen == self.seen and not any(0 <= time.time() - moment < SETTLED_SECONDS for moment in written)

    def _task(self, *what: Any) -> str:
        return disk.digest([self.seen, self.project.code_versions, *what])[:16]

    def _runs(self, tags: dict[str, str], limit: int | None = None, **more: Any) -> list[dg.RunRecord]:
        return list(self.instance.get_run_records(dg.RunsFilter(tags=tags, **more), limit))

    def _last(self, statuses: list[dg.DagsterRunStatus], **wanted: Any) -> str:
        return "".join(self.instance.get_run_ids(dg.RunsFilter(statuses=statuses, **wanted), limit=1))

    def _is_new(self, kind: str, which: str) -> bool:
        before, self.answered[kind] = self.answered.get(kind, ""), which
        return which not in ("", before)

    def _attempt(self, *what: Any, tags: dict[str, str] | None = None, **request: Any) -> dg.RunRequest | None:
        """Each try at the same work on the same files waits twice as long as the last. Cancelling one ends them."""
        tries = self._runs({TASK: (task := self._task(*what))})
        if tries:
            last, wait = tries[0], min(FIRST_WAIT_SECONDS * 2 ** (len(tries) - 1), LONGEST_WAIT_SECONDS)
            if last.dagster_run.status not in ENDED[:2] or time.time() < last.update_timestamp.timestamp() + wait:
                return None
        return dg.RunRequest(f"{task}-{len(tries)}", tags={TASK: task, **(tags or {})}, **request)

    def _owe(self, quarter: str, names: Iterable[str]) -> None:
        if names := {*names, *self.owed.get(quarter, ())}:
            self.owed[quarter] = sorted(names)

    def _note_what_is_owed(self) -> None:
        project, manifest = self.project, self.store.manifest
        running = str(running_quarter(self.study, datetime.now(UTC)))
        asked = self._is_new("asked", self._last(ENDED[:1], job_name=bring_up_to_date.name))
        failed = self._last([dg.DagsterRunStatus.FAILURE], tags={"dagster/schedule_name": "quarterly_schedule"})
        if self._is_new("scheduled", failed) and (run := self.instance.get_run_by_id(failed)):
            self._owe(run.tags["dagster/partition"], project.specs)
        for quarter in project.quarters:
            has = {name for name in project.specs if slot(name, quarter) in manifest["current"]}
            self._owe(quarter, has if asked else project.only_lags(self.store, quarter))
            reasons = {manifest["outdated"].get(slot(name, quarter)) for name in SOURCES}
            is_news = "report" not in has or CHANGED in reasons
            if is_news and quarter < running and not self.study.simulation and not why_not_yet(self.study, quarter):
                # The slow study is kept up only where it has been wanted before.
                studied = slot("study_report", str(Quarter.parse(quarter).shifted(-1))) in manifest["current"]
                self._owe(quarter, {"report", *has, *["study_report"] * studied})

    def _requests(self) -> list[dg.RunRequest]:
        """At most one run in each lane, oldest quarter first, and research only when its quarter has its report."""
        active = [status for status in dg.DagsterRunStatus if status not in ENDED]
        free, requests = {lane for lane in LANES if not self._runs({LANE: lane}, 1, statuses=active)}, []
        for quarter, goals in sorted(self.owed.items()):
            possible = {*goals} & self.project.specs.keys() if quarter in self.quarters else ()
            behind = self.project.behind(self.store, self.instance, quarter, possible)
            lane = next((lane for lane in LANES if behind & self.project.in_lane(lane)), None)
            if lane is None:
                del self.owed[quarter]
            elif lane in free:
                names = sorted(behind & self.project.in_lane(lane))
                run = {"job_name": JOB, "partition_key": quarter, "asset_selection": [*map(dg.AssetKey, names)]}
                if request := self._attempt(quarter, lane, self.answered["asked"], tags={LANE: lane}, **run):
                    requests.append(request)
                    free.remove(lane)
        return requests


def new_files_sensor(project: Project) -> dg.SensorDefinition:
    jobs = [*(project.definitions.jobs or ()), survey_job]

    @dg.sensor(jobs=jobs, minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
    def new_files_sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Shows what is out of date, runs each ended quarter that has new files, and tries failed runs again."""
        fail_dead_runs(context.instance)
        kept = json.loads(context.cursor or "{}")
        tick = _Tick(**{name: kept[name] for name in kept.keys() & asdict(_Tick())})
        try:
            origin = context.code_location_origin
            result = tick.look(project, context.instance, origin if hasattr(origin, "create_client") else None)
        except PetroError as error:
            result = dg.SensorResult(skip_reason=str(error))
        context.update_cursor(json.dumps(asdict(tick)))
        return result

    return new_files_sensor

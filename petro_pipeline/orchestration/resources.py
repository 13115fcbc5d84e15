"""The study, the lake and the compute, which a run's configuration can change."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from petro_pipeline.orchestration.instance import sign_of_life
from petro_pipeline.orchestration.io_manager import lake_io_manager
from petro_pipeline.orchestration.session import Session


class StudyFile(dg.ConfigurableResource):
    """What is studied."""

    path: str = Field(description="A study file, by default PETRO_STUDY. If empty, the simulated city.")


class Compute(dg.ConfigurableResource):
    """Where shards and folds are worked on."""

    scheduler: str = Field(description="A Dask scheduler's address, by default PETRO_SCHEDULER. If empty, the study's.")


class Lake(dg.ConfigurableResource):
    """Where tables are stored."""

    study: dg.ResourceDependency[StudyFile]
    compute: dg.ResourceDependency[Compute]
    folder: str = Field(description="The lake's folder, by default PETRO_LAKE.")
    rebuild: bool = Field(False, description="Build the chosen assets even if nothing has changed.")
    adopt: bool = Field(False, description="Take over the lake's study of the same name.")
    new_key: bool = Field(False, description="Go on without the lake's pseudonym key.")
    trial: bool = Field(False, description="For a lake that will be thrown away: make no key, and call no cluster.")

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Any]:
        flags = self.rebuild, self.adopt, self.new_key, self.trial
        alive = (
            sign_of_life(context.instance, context.run.run_id) if context.instance and context.run else nullcontext()
        )
        with alive, closing(Session(self.study.path, Path(self.folder), self.compute.scheduler, *flags)) as session:
            yield session


def resources(study_file: str, lake: Path, scheduler: str) -> dict[str, Any]:
    study, compute = StudyFile.configure_at_launch(path=study_file), Compute.configure_at_launch(scheduler=scheduler)
    return {
        "study": study,
        "compute": compute,
        "lake": Lake.configure_at_launch(study=study, compute=compute, folder=str(lake)),
        "io_manager": lake_io_manager,
    }

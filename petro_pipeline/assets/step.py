"""An asset as a plain function, with all that its result depends on declared beside it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from petro_pipeline.lake.schema import Table
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.lake.version import Version
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study

if TYPE_CHECKING:
    from petro_pipeline.lake.writing import Rows


@dataclass(frozen=True)
class Task:
    """What a step is given beside its input tables."""

    study: Study
    """Only the settings that the step declares; asking for another is an error."""
    quarter: Quarter
    folder: Path
    """Files put here are stored with the table."""
    scratch: Path
    checkpoints: Path
    """Outlives an interrupted run, for the same inputs and settings."""
    workers: Workers
    encoder: EncoderFiles | None
    previous: dict[str, Version]
    """The quarter before's tables: all that the step declares, or none."""


@dataclass(frozen=True)
class Step:
    table: Table
    build: Callable[..., "Rows"]
    group: str
    inputs: tuple[str, ...]
    settings: tuple[str, ...] = ()
    source: str | None = None
    """The section of the study whose files it reads."""
    previous: tuple[str, ...] = ()
    as_reported: str | None = None
    """One of `previous` that is wanted as it stood before this quarter's new stations were known."""
    after: tuple[str, ...] = ()
    """Tables that must be sound first, though nothing of theirs is read."""
    modules: tuple[str, ...] = ()
    """Code that it loads by name."""
    encoder: bool = False
    early: bool = False
    """Built before anything is stored, so that bad input leaves the lake untouched."""
    late: bool = False
    """Run after the planner's report, which must not wait for it."""

    @property
    def name(self) -> str:
        return self.table.name


class Stage(list[Step]):
    """A group of steps, in an order in which they can run."""

    def __init__(self, group: str, **defaults: Any) -> None:
        self.group, self.defaults = group, defaults

    def step(self, *settings: str, table: Table | None = None, gathers: tuple[str, ...] = (), **options: Any) -> Any:
        """A function's name is its table's, and its parameters name its inputs. `gathers` fills its **kwargs."""

        def add(build: Callable[..., "Rows"]) -> Callable[..., "Rows"]:
            _, *parameters = inspect.signature(build).parameters.values()
            inputs = (*(each.name for each in parameters if each.kind is not each.VAR_KEYWORD), *gathers)
            declared = table or TABLES[build.__name__]
            self.append(Step(declared, build, self.group, inputs, settings, **self.defaults | options))
            return build

        return add

"""All that decides a table's content. Its digest is the version, so equal recipes are never built twice."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from petro_pipeline.lake.checks import rules_of
from petro_pipeline.lake.fingerprints import Fingerprint, fingerprint
from petro_pipeline.lake.schema import Table
from petro_pipeline.runtime import disk


@dataclass(frozen=True)
class Recipe:
    table: Table
    build: Callable[..., Any]
    settings: tuple[str, ...]
    inputs: tuple[str, ...]
    previous: tuple[str, ...] = ()
    """Tables of earlier quarters."""
    reach: Literal["before", "latest", "all"] = "before"
    """Which: the one before, or the latest or all of those that have the first of these tables."""
    needs_all: bool = False
    """Whether it lacks whatever one of its inputs lacks."""
    modules: tuple[str, ...] = ()
    """Code that it loads by name."""
    encoder: bool = False
    accounts: bool = False
    """Whether it reads the ACCOUNTS that lie beside its sources."""

    @cached_property
    def fingerprint(self) -> Fingerprint:
        code, libraries = fingerprint(self.build, "petro_pipeline.lake.writing", *self.modules)
        shape = [self.table.key, self.table.extra_names, [(each.name, each.type) for each in self.table.columns]]
        return Fingerprint(
            disk.digest([code, shape, self.settings, self.inputs, self.previous, self.reach])[:16], libraries
        )

    @cached_property
    def rules(self) -> str:
        return rules_of(self.table)


RECIPES: dict[str, Recipe] = {}
"""Filled as the assets are imported."""

"""The zone that a source's times are in, and whether its setting and the times themselves agree."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import names
from petro_pipeline.sources.values import times
from petro_pipeline.sources.values.opened import Opened
from petro_pipeline.study.source_settings import Source

LOOKED_AT = 2000


@dataclass
class Zones:
    section: str
    source: Source
    local: str
    has_unmarked: bool = False
    disagreement: str | None = None

    def of(self, opened: Opened, name: str) -> str:
        """The zone of those of a column's times that are not marked with their own."""
        if self.source.timezone or self.source.ignore_zones:
            return self.source.timezone or self.local
        headings = " ".join(opened.sheet.header[n] for n in opened.columns[name])
        in_utc = names.unit_in(headings, "UTC") or (opened.sheet.standard and name != "opened")
        return "UTC" if in_utc else self.local

    def are_local(self, opened: Opened, name: str, column: pa.Array) -> bool:
        """Whether the times are written as the study's own clocks showed them."""
        unmarked = self.source.ignore_zones or times.has_unmarked(column[:LOOKED_AT])
        return unmarked and self.of(opened, name) == self.local

    def observe(self, opened: Opened, name: str, column: pa.Array, read: Callable[..., pa.Array]) -> None:
        if not self.source.timezone or self.source.ignore_zones or self.has_unmarked:
            return
        some = column[:LOOKED_AT]
        self.has_unmarked = times.has_unmarked(some)
        as_marked, as_set = (read(some, self.source.timezone, ignore_zones=ignore) for ignore in (False, True))
        also_later = read(some, self.source.timezone, ignore_zones=True, repeat="latest")
        if len(odd := some.filter(pc.and_(pc.not_equal(as_marked, as_set), pc.not_equal(as_marked, also_later)))):
            self.disagreement = f"In {opened.label}, '{opened.heading(name)}' has times such as {odd[0]}"

    def finish(self) -> None:
        if self.disagreement and not self.has_unmarked:
            raise PetroError(
                f'{self.disagreement}, which carry another zone than timezone = "{self.source.timezone}" under '
                f"[{self.section}]. If they are that zone's clock times, set ignore_zones = true there. If their "
                "own zone is right, remove timezone."
            )

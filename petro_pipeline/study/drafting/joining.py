"""Finds, by their values, the files that belong beside another's rows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from petro_pipeline.sources.formats import names
from petro_pipeline.sources.reading.joins import Lookup, keys_of
from petro_pipeline.study.drafting.recognition import Recognised
from petro_pipeline.study.source_settings import Join

ID = r"\b(id|nr|no|code|key|zip|plz)\b|post.?code|编号"
NEARLY_UNIQUE = 0.9
LEAST_MATCH = 0.5
"""Of the shorter of the two lists of keys."""


@dataclass(frozen=True)
class Link:
    ours: str
    theirs: str
    files: list[Recognised]
    matched: float
    """The share of our keys that the first file has."""

    def added_to(self, sample: Recognised) -> Recognised:
        first = self.files[0]
        join = Join(path=first.path.name, on={self.ours: self.theirs}, sheet=first.sheet.name or None)
        sheet = Lookup("", join, [first.path]).added_to(sample.sheet, sample.path.name)
        return replace(sample, sheet=sheet, _kinds={})


def is_id(column: str) -> bool:
    return bool(re.search(ID, names.words(column)))


def _key_columns(sample: Recognised) -> list[str]:
    """Any two columns of small numbers share values, so a number is a key only if its name says so."""
    return [c for c in sample.rows if sample.kind(c) == "text" or (sample.kind(c) == "number" and is_id(c))]


def _keys(samples: list[Recognised], column: str) -> set[str]:
    having = (each.sheet for each in samples if column in each.sheet.header)
    batches = (batch for sheet in having for batch in sheet.read([sheet.header.index(column)]))
    return {key for batch in batches for key in keys_of(batch.columns).drop_null().unique().to_pylist()}


def _links(base: list[Recognised], others: list[Recognised]) -> Iterator[Link]:
    """Each other file's best pair of keys, if it has one."""
    ours = {column: keys for column in _key_columns(base[0]) if len(keys := _keys(base, column)) > 1} if others else {}
    for other in others:
        unique = [c for c in _key_columns(other) if other.values(c).nunique() > NEARLY_UNIQUE * len(other.rows)]
        theirs = {column: _keys([other], column) for column in unique}
        shared = [(len(ours[a] & theirs[b]), a, b) for a in ours for b in theirs]
        count, a, b = max(shared, key=lambda each: each[0], default=(0, "", ""))
        if count > 1 and count > LEAST_MATCH * min(len(ours[a]), len(theirs[b])):
            yield Link(a, b, [other], count / len(ours[a]))


def join_what_helps(
    base: list[Recognised], others: list[Recognised], gives: Callable[[Recognised], set[str]]
) -> tuple[list[Recognised], list[Link]]:
    """`base` with the files joined that add to what it `gives`, the one that adds most first.

    Files that add the same columns by the same key are parts of one list.
    """
    waiting, links = sorted(_links(base, others), key=lambda link: -link.matched), list[Link]()
    while waiting:
        adds = [gives(link.added_to(base[0])) - gives(base[0]) for link in waiting]
        if not (most := max(adds, key=len)):
            break
        best = waiting[adds.index(most)]
        same = [
            e for e, add in zip(waiting, adds, strict=True) if (e.ours, e.theirs, add) == (best.ours, best.theirs, most)
        ]
        links.append(replace(best, files=[each.files[0] for each in same]))
        base, waiting = [best.added_to(each) for each in base], [each for each in waiting if each not in same]
    return base, links

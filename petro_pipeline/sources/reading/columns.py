"""Matches our column names to a sheet's header."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats.names import SYNONYMS, plain, synonyms
from petro_pipeline.study.source_settings import ATTRIBUTE, listed

OPPOSITES = {"lon": "lat(?!f)|north|y$", "lat": "lon|lng|east|x$", "start": "end|stop", "end": "start|begin"}


def position_of(name: str, header: Sequence[str], label: str) -> int | None:
    """An exact name wins; otherwise case, spaces and punctuation do not matter."""
    found = [n for n, theirs in enumerate(header) if theirs == name.strip()]
    found = found or [n for n, theirs in enumerate(header) if plain(name) and plain(theirs) == plain(name)]
    if len(found) > 1:
        raise PetroError(f"{label} has {len(found)} columns named '{name}'. Rename or remove all but one.")
    return found[0] if found else None


def match_columns(
    header: Sequence[str], ours: Sequence[str], mapping: Mapping[str, str | list[str]], label: str
) -> dict[str, list[int]]:
    """The positions of each of our columns that the sheet has in full."""
    matched = {}
    for name in ours:
        positions = [position_of(part, header, label) for part in listed(mapping.get(name, name))]
        if None not in positions:
            matched[name] = [n for n in positions if n is not None]
    # A column that is mapped to one of our names does not also serve under its own.
    taken = {n for name in mapping if name not in ("name", "operator") for n in matched.get(name, [])}
    return {name: at for name, at in matched.items() if name in mapping or not taken.intersection(at)}


def _likeliest(name: str, theirs: str, header: Sequence[str], ours: Collection[str]) -> str | None:
    """A column that people call by such a name, or else one spelt much like it that is not known as something else."""
    known_as = {column: [each for each in ours if plain(column) in synonyms(each)] for column in header}
    others = {plain(column): column for column, meanings in known_as.items() if not meanings}
    spelt_alike = [others[near] for near in difflib.get_close_matches(plain(theirs), others, cutoff=0.75)]
    opposite = OPPOSITES.get(name, "$^")
    fitting = [*(column for column in header if name in known_as[column]), *spelt_alike]
    return next((column for column in fitting if not re.search(opposite, plain(column))), None)


def looks_like_data(header: Sequence[str]) -> bool:
    """Whether a first row holds a date, a time or a decimal number."""
    return any(re.search(r"\d+[-/:.]\d+", column) for column in header)


def missing_column(
    section: str, label: str, name: str, theirs: str | list[str], header: Sequence[str], ours: Collection[str]
) -> PetroError:
    # Without a header the first row is data, and may hold a vehicle's id; those have several digits.
    shown = [column for column in header if column and not re.search(r"\d.*\d", column)]
    absent = next((part for part in listed(theirs) if position_of(part, header, label) is None), name)
    if looks_like_data(header):
        found = "Its first row looks like data, not a header."
    else:
        found = f"It has: {', '.join(shown[:40]) or 'no named column'}."
        if near := _likeliest(name, absent, shown, ours):
            found += f" Did you mean '{near}'?"
    key = "features" if name not in SYNONYMS and section == "layers" else "columns"
    name = "attributes" if name.startswith(ATTRIBUTE) else name
    is_a_key = name in ("where", "joins", "attributes")
    advice = "" if is_a_key else f' Name the right one with {key} = {{ {name} = "..." }}.'
    return PetroError(f"{label} has no column '{absent}', which [{section}] needs for {name}. {found}{advice}")

"""Matches our column names to a sheet's header."""

import re
from collections.abc import Mapping, Sequence

from petro_pipeline.errors import PetroError, suggestion
from petro_pipeline.sources.names import plain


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
        theirs = mapping.get(name, name)
        positions = [position_of(part, header, label) for part in ([theirs] if isinstance(theirs, str) else theirs)]
        if None not in positions:
            matched[name] = [n for n in positions if n is not None]
    # A column that is mapped to one of our names does not also serve under its own.
    taken = {n for name in mapping if name != "name" for n in matched.get(name, [])}
    return {name: at for name, at in matched.items() if name in mapping or not taken.intersection(at)}


def missing_column(section: str, label: str, name: str, theirs: object, header: Sequence[str]) -> PetroError:
    # Without a header the first row is data, and may hold a vehicle's id; those have digits.
    shown = [column for column in header if column and not re.search(r"\d", column)]
    if any(re.search(r"\d+[-/:.]\d+", column) for column in header):
        found = "Its first row looks like data, not a header."
    else:
        found = f"It has: {', '.join(shown[:40]) or 'no named column'}."
        if (near := suggestion(str(theirs), shown)).startswith("Did"):
            found += f" {near}"
    return PetroError(
        f"{label} has no column {theirs!r}, which [{section}] needs for {name}. {found} "
        f'Name the right one with columns = {{ {name} = "..." }}.'
    )

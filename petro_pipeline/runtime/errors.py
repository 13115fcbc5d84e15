"""The one exception that is shown to users as a message rather than a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from petro_pipeline.runtime import disk


class PetroError(Exception):
    """A problem that the user can fix. It says what was expected, what was found and what to do."""


class Lacking(PetroError):
    """A study has not what one of its tables needs. That table is empty and says why, and the run goes on."""


@contextmanager
def explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if disk.is_full(error):
            raise PetroError(
                "The disk is full. Everything stored earlier is intact: free some space, with `petro prune` "
                "for instance, and run again."
            ) from None
        raise


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known word, or all of them when none is near."""
    options = sorted(known)
    nearest = difflib.get_close_matches(word, options, n=1, cutoff=0.6)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Known: {', '.join(options)}."

"""Things to know about the data, as the readers put them."""

from typing import NamedTuple


class Note(NamedTuple):
    level: str
    topic: str
    message: str
    quoted: str = ""
    """Text from the user's files. It may be private, so only `petro check` shows it and it is never stored."""

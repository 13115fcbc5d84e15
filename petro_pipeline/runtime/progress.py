"""How plain functions tell whoever is running them what is going on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class Listener:
    """Prints notes and ignores counts. The command line substitutes progress bars."""

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def starting(self, quarter: str, assets: int) -> None:
        pass

    def count(self, label: str, done: int, total: int) -> None:
        pass

    def finished(self, table: str, quarter: str) -> None:
        pass


_listeners = [Listener()]


def listener() -> Listener:
    return _listeners[-1]


def say(message: str) -> None:
    listener().say(message)


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    _listeners.append(new)
    try:
        yield
    finally:
        _listeners.pop()

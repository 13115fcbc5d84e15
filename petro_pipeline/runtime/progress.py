"""How plain functions tell whoever is running them what is going on."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_COUNTS = 10


class Pace:
    """Turns counts into an occasional line for a log, with the time that is left at the rate so far."""

    def __init__(self) -> None:
        self.label, self.done, self.started, self.said = "", 0, 0.0, 0.0

    def line(self, label: str, done: int, total: int) -> str | None:
        now = time.monotonic()
        if label != self.label or done < self.done or not done:
            self.label, self.started, self.said = label, now, now
        self.done = done
        if not 0 < done < total or now - self.said < SECONDS_BETWEEN_COUNTS:
            return None
        self.said, left = now, (now - self.started) / done * (total - done)
        return f"{label}: {done:,} of {total:,}, about {f'{left:.0f} s' if left < 90 else f'{left / 60:.0f} min'} left"


class Listener:
    """Prints notes and ignores counts. The command line substitutes progress bars."""

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def starting(self, quarter: str, assets: int) -> None:
        pass

    def count(self, label: str, done: int, total: int) -> None:
        pass

    def finished(self, table: str, quarter: str, rows: int) -> None:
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

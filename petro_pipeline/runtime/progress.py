"""How plain functions tell whoever is running them what is going on."""

import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LINES = 10


def in_words(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def reading_seconds(sizes: Collection[int]) -> float:
    """Roughly, for files of so many bytes."""
    return 40 * sum(sizes) / 1e9 + 0.001 * len(sizes)


def time_left(so_far: float, expected: float) -> str:
    return f"about {in_words(expected - so_far)} left" if expected - so_far >= 1 else "longer than was expected"


class Pace:
    """Turns counts and ticks into an occasional line for a log, with the time that is left."""

    def __init__(self) -> None:
        self.label, self.done, self.total, self.started, self.counted, self.said = "", 0, 0, 0.0, 0.0, 0.0

    def begin(self) -> None:
        self.label, self.done, self.total, self.said = "", 0, 0, time.monotonic()

    def count(self, label: str, done: int, total: int) -> None:
        self.counted = time.monotonic()
        if label != self.label or done < self.done or not done:
            self.started = self.counted
        self.label, self.done, self.total = label, done, total

    def expected(self, so_far: float, at_first: float) -> float:
        """The step's whole time, which is at least what its counted pieces will need at their rate so far."""
        if not 0 < self.done < self.total:
            return at_first
        end = self.started + (self.counted - self.started) * self.total / self.done
        return max(at_first, so_far + end - time.monotonic())

    def line(self, step: str, so_far: float, at_first: float) -> str | None:
        if time.monotonic() - self.said < SECONDS_BETWEEN_LINES:
            return None
        self.said, left = time.monotonic(), time_left(so_far, self.expected(so_far, at_first))
        counts = f" ({self.label}: {self.done:,} of {self.total:,})" * (self.done < self.total)
        return f"{step}: {in_words(so_far)} so far, {left}{counts}"


class Listener:
    """Prints notes and ignores counts. The command line substitutes progress bars."""

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def starting(self, quarter: str, assets: int) -> None:
        pass

    def began(self, step: str) -> None:
        pass

    def count(self, label: str, done: int, total: int) -> None:
        pass

    def tick(self, step: str, so_far: float, expected: float) -> None:
        pass

    def ended(self, step: str, seconds: float) -> None:
        pass

    def finished(self, table: str, quarter: str, rows: int) -> None:
        pass


_listeners = [Listener()]


def listener() -> Listener:
    return _listeners[-1]


def say(message: str) -> None:
    listener().say(message)


@contextmanager
def step(name: str, expected: float) -> Iterator[None]:
    """Tells the listener of it each second, from a thread of its own."""
    told, started, ended = listener(), time.monotonic(), threading.Event()

    def tick() -> None:
        while not ended.wait(1):
            told.tick(name, time.monotonic() - started, expected)

    told.began(name)
    (ticking := threading.Thread(target=tick, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        ticking.join()
    told.ended(name, time.monotonic() - started)


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    _listeners.append(new)
    try:
        yield
    finally:
        _listeners.pop()

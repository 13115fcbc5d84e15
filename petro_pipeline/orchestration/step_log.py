"""Puts what plain functions say, and how they fail, into their step's log."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import dagster as dg

from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError, explaining_a_full_disk


@contextmanager
def failing_plainly() -> Iterator[None]:
    try:
        with explaining_a_full_disk():
            yield
    except PetroError as error:
        raise dg.Failure(str(error)) from None


class _Logged(progress.Listener):
    def __init__(self, log: logging.Logger, outer: progress.Listener) -> None:
        self.log, self.outer, self.pace = log, outer, progress.Pace()

    def say(self, message: str) -> None:
        self.log.info(message)
        # Without the command line's own listener, Dagster prints its log.
        if type(self.outer) is not progress.Listener:
            self.outer.say(message)

    def began(self, step: str) -> None:
        self.outer.began(step)
        self.pace.begin()

    def count(self, label: str, done: int, total: int) -> None:
        self.outer.count(label, done, total)
        self.pace.count(label, done, total)

    def tick(self, step: str, so_far: float, expected: float) -> None:
        self.outer.tick(step, so_far, expected)
        if line := self.pace.line(step, so_far, expected):
            self.log.info(line)

    def ended(self, step: str, seconds: float) -> None:
        self.outer.ended(step, seconds)

    def finished(self, table: str, quarter: str, rows: int) -> None:
        self.outer.finished(table, quarter, rows)


def logging_to(log: logging.Logger) -> AbstractContextManager[None]:
    return progress.listening(_Logged(log, progress.listener()))

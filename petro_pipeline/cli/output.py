"""Messages, tables and progress bars. Users' text is printed as text, never as markup or control codes."""

import re
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from petro_pipeline.lake.publishing import PAGES
from petro_pipeline.runtime import progress

WORTH_TELLING_SECONDS = 5


def printable(text: object) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text))


def show(message: object = "", style: str = "") -> None:
    Console().print(Text(printable(message), style), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]], right: Iterable[int] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for n, name in enumerate(header):
        table.add_column(Text(printable(name)), justify="right" if n in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 100_000).print(table)


class Bars(progress.Listener):
    """A bar for the quarter's assets, and one for the piece of work in hand. Where there is no terminal, lines."""

    def __init__(self, bars: Progress, folder: Path) -> None:
        self.bars, self.folder, self.pace = bars, folder, progress.Pace()
        self.assets, self.piece = bars.add_task("", total=None), bars.add_task("reading", total=None)
        self.label, self.started = "", dict[str, float]()

    def starting(self, quarter: str, assets: int) -> None:
        self.bars.reset(self.assets, description=quarter, total=assets)

    def say(self, message: str) -> None:
        self.bars.console.print(Text(printable(message)), soft_wrap=True)

    def count(self, label: str, done: int, total: int) -> None:
        if label != self.label:
            self.bars.remove_task(self.piece)
            self.label, self.piece = label, self.bars.add_task(label, total=None)
        if not self.bars.console.is_terminal:
            if not total:
                self.started[label] = time.monotonic()
            if line := self.pace.line(label, done, total) or (None if total else label):
                self.say(line)
        self.bars.update(self.piece, completed=done, total=total or None)

    def finished(self, table: str, quarter: str, rows: int) -> None:
        self.bars.advance(self.assets)
        if (took := time.monotonic() - self.started.pop(table, float("inf"))) >= WORTH_TELLING_SECONDS:
            self.say(f"{table} took {took:.0f} s")
        if table == "candidate_scores" and rows:
            query = f"FROM candidate_scores WHERE quarter = '{quarter}' ORDER BY rank"
            self.say(
                f"The {rows:,} candidates' ratings are ready, and so is `petro rate`. While the cells are rated: "
                f'petro sql --study {shlex.quote(str(self.folder))} "{query}"'
            )
        if table == "report":
            self.say(f"The planner's report is ready: {self.folder / 'reports' / quarter / PAGES[table]}")


@contextmanager
def progress_bars(folder: Path) -> Iterator[None]:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        with progress.listening(Bars(bars, folder)):
            yield

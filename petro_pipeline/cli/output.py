"""Messages, tables and progress bars. Users' text is printed as text, never as markup or control codes."""

import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from petro_pipeline.lake.publishing import PAGES
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.stopping import stopping_promptly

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
    """Bars for the quarter's assets, the step and the piece of work in hand. Where there is no terminal, lines."""

    def __init__(self, bars: Progress, folder: Path) -> None:
        self.bars, self.folder, self.pace = bars, folder, progress.Pace()
        self.assets, self.step = bars.add_task("", total=None, note=""), bars.add_task("reading", total=None, note="")
        self.piece = bars.add_task("", visible=False, note="")

    def starting(self, quarter: str, assets: int) -> None:
        self.bars.reset(self.assets, description=quarter, total=assets, note="")

    def say(self, message: str) -> None:
        self.bars.console.print(Text(printable(message)), soft_wrap=True)

    def began(self, step: str) -> None:
        self.pace.begin()
        self.bars.reset(self.step, description=step, note="")
        self.bars.update(self.piece, visible=False)
        if not self.bars.console.is_terminal:
            self.say(step)

    def count(self, label: str, done: int, total: int) -> None:
        if label != self.pace.label or done < self.pace.done:
            self.bars.reset(self.piece, description=label, note="")
        self.pace.count(label, done, total)
        self.bars.update(self.piece, completed=done, total=total, visible=done < total, note=f"{done:,} of {total:,}")

    def tick(self, step: str, so_far: float, expected: float) -> None:
        expected = self.pace.expected(so_far, expected)
        self.bars.update(
            self.step, completed=so_far, total=max(expected, so_far + 1), note=progress.time_left(so_far, expected)
        )
        if not self.bars.console.is_terminal and (line := self.pace.line(step, so_far, expected)):
            self.say(line)

    def ended(self, step: str, seconds: float) -> None:
        if seconds >= WORTH_TELLING_SECONDS and not self.bars.console.is_terminal:
            self.say(f"{step} took {seconds:.0f} s")

    def finished(self, table: str, quarter: str, rows: int) -> None:
        self.bars.advance(self.assets)
        if table == "candidate_scores" and rows:
            query = f"FROM candidate_scores WHERE quarter = '{quarter}' ORDER BY rank"
            self.say(
                f"The {rows:,} candidates' ratings are ready, and so is `petro rate --quarter {quarter}`. "
                f'To list them: petro sql --study {shlex.quote(str(self.folder))} "{query}"'
            )
        if table == "report":
            self.say(f"The planner's report is ready: {self.folder / 'reports' / quarter / PAGES[table]}")


@contextmanager
def progress_bars(folder: Path) -> Iterator[None]:
    console = Console(stderr=True)
    label, note = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
    columns = label, BarColumn(), TimeElapsedColumn(), note
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        with progress.listening(Bars(bars, folder)), stopping_promptly(bars.stop):
            yield

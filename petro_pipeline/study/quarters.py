"""Calendar quarters, the unit in which the pipeline runs."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from petro_pipeline.runtime.errors import PetroError

FIRST_YEAR = 2008


@dataclass(frozen=True, order=True)
class Quarter:
    year: int
    number: int

    @classmethod
    def parse(cls, text: str) -> "Quarter":
        match = re.fullmatch(r"(\d{4})-?Q([1-4])", text.strip().upper())
        if not match:
            raise PetroError(f"Expected a quarter such as 2023-Q3, found '{text}'.")
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def of(cls, day: date) -> "Quarter":
        return cls(day.year, (day.month + 2) // 3)

    def __str__(self) -> str:
        return f"{self.year}-Q{self.number}"

    def shifted(self, quarters: int) -> "Quarter":
        year, index = divmod(self.year * 4 + self.number - 1 + quarters, 4)
        return Quarter(year, index + 1)

    @property
    def first_day(self) -> date:
        return date(self.year, self.number * 3 - 2, 1)

    @property
    def last_day(self) -> date:
        return self.shifted(1).first_day - timedelta(days=1)

    def days(self) -> list[date]:
        return [self.first_day + timedelta(days=n) for n in range((self.last_day - self.first_day).days + 1)]

    def bounds(self, timezone: str) -> tuple[datetime, datetime]:
        """The first instant of this quarter and of the next, in local time."""
        zone = ZoneInfo(timezone)
        return (
            datetime.combine(self.first_day, time(), zone),
            datetime.combine(self.shifted(1).first_day, time(), zone),
        )


def known_quarters() -> list[Quarter]:
    """Every quarter that can be run: from before public charging to the end of next year."""
    return [Quarter(year, n) for year in range(FIRST_YEAR, date.today().year + 2) for n in (1, 2, 3, 4)]

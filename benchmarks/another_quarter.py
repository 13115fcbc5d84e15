"""A thirteenth quarter is added to one file of twelve, and all are brought to `records`, beside the first release."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import print_times, query, released, run

STATIONS, SESSIONS_A_QUARTER = 100, 50_000
STUDY = 'name = "grown"\ntimezone = "UTC"\n' + "".join(
    f'[{name}]\npath = "{name}.csv"\n' for name in ("stations", "sessions", "pois")
)
AGAIN = """
    SELECT DISTINCT table_name FROM versions
    GROUP BY table_name, quarter HAVING count(*) > 1 ORDER BY table_name
"""


def sessions(quarter: pd.Period, random: np.random.Generator) -> pd.DataFrame:
    seconds = random.integers((quarter.end_time - quarter.start_time).total_seconds(), size=SESSIONS_A_QUARTER)
    start = quarter.start_time + pd.to_timedelta(np.sort(seconds), "s")
    station, energy = random.integers(STATIONS, size=len(start)), random.uniform(5, 40, len(start)).round(2)
    return pd.DataFrame(
        {"station_id": station, "start": start, "end": start + pd.Timedelta("1h"), "energy_kwh": energy}
    )


def main() -> None:
    random, rows = np.random.default_rng(0), {}
    quarters = [sessions(each, random) for each in pd.period_range("2021Q1", periods=13, freq="Q")]
    places = pd.DataFrame(random.uniform(0, 0.2, (20 * STATIONS, 2)) + [10, 51], columns=["lon", "lat"])
    with TemporaryDirectory() as name:
        (study := Path(name, "study.toml")).write_text(STUDY)
        places[:STATIONS].to_csv(Path(name, "stations.csv"), index_label="station_id")
        places.to_csv(Path(name, "pois.csv"), index=False)
        for said, env in {"0.1.0": released(Path(name, "release")), "now": None}.items():
            for count in (12, 13):
                pd.concat(quarters[:count]).to_csv(Path(name, "sessions.csv"), index=False)
                rows[f"{said}, {count} quarters"] = run(study, Path(name, said), "--until", "records", env=env)
            rows[f"{said}, unchanged"] = run(study, Path(name, said), "--until", "records", env=env)
            print(f"{said} built again: {', '.join(query(Path(name, said, 'grown'), AGAIN)['table_name'])}")
    print_times(rows)


if __name__ == "__main__":
    main()

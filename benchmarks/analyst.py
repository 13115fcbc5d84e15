"""Rates each hidden third of three real networks as candidates with their design, beside a careful analyst."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import SHARED, print_table, query, run
from petro_pipeline.siting.calibration import calibrate

KNOWN = ["lon", "lat", "ports", "dc_ports", "power_kw", "operator", "price", "name"]
SCORING = ["station_id", "demand", "third", "like", "analyst"]
NETWORKS = {
    "scotland": ("Europe/London", "WGS-84", "energy_kwh"),
    "shenzhen": ("Asia/Shanghai", "GCJ-02", "energy_kwh"),
    "the-hague": ("Europe/Amsterdam", "WGS-84", "charging_hours"),
}


def stations_of(name: str) -> pd.DataFrame:
    return pd.read_csv(SHARED / f"data/hidden-stations/{name}.csv", dtype={"station_id": str})


def write_study(name: str, stations: pd.DataFrame, third: int, folder: Path) -> Path:
    """The hidden stations' demand is nowhere in the folder."""
    (timezone, crs, measure), hidden = NETWORKS[name], stations["third"] == third
    places, around = stations.filter(["station_id", *KNOWN]), [c for c in stations if c not in (*KNOWN, *SCORING)]
    files = {
        "stations": places[~hidden],
        "candidates": places[hidden].rename(columns={"station_id": "candidate_id"}),
        "totals": stations.loc[~hidden, ["station_id"]].assign(month="2023-09", **{measure: 30 * stations["demand"]}),
        "layers": stations[["lon", "lat", *around]],
    }
    folder.mkdir(parents=True, exist_ok=True)
    text = f'name = "{name}"\ntimezone = "{timezone}"\n'
    for section, table in files.items():
        table.to_csv(folder / f"{section}.csv", index=False)
        text += f'[{section}]\npath = "{section}.csv"\ncrs = "{crs}"\n' * (section != "layers")
    if around:
        text += f'[[layers]]\npath = "layers.csv"\nprompts = false\nfeatures = {json.dumps(around)}\n'
    else:
        text += f'[pois]\npath = "{SHARED / "data" / name / "poi.csv"}"\n'
        text += 'columns = { lon = "longitude", lat = "latitude", category = "type" }\n'
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def skill(rated: pd.DataFrame, score: str) -> tuple[float, float]:
    """Overall and among like stations, as the data's README defines them."""
    overall = rated.groupby("third")[[score, "actual"]].corr("spearman").xs(score, level=1)["actual"].mean()
    groups = rated.groupby(["third", "like"])
    ranks = (groups[[score, "actual"]].rank() - 0.5).div(groups[score].transform("size"), axis=0) - 0.5
    return overall, ranks[score].corr(ranks["actual"])


def measured(name: str, folder: Path) -> dict[str, object]:
    stations, scores = stations_of(name), []
    for third in range(3):
        lake = (study := write_study(name, stations, third, folder / str(third))).with_name("lake")
        run(study, lake, "--until", "candidate_scores")
        scores.append(query(lake / name, "FROM candidate_scores").rename(columns={"candidate_id": "station_id"}))
    rated = stations[SCORING].rename(columns={"demand": "actual"}).merge(pd.concat(scores))
    kinds = calibrate(rated).set_index("kind").query("stations >= 100")
    ours, theirs, sums = skill(rated, "demand"), skill(rated, "analyst"), kinds["estimated_total"] / kinds["real_total"]
    return {
        "Network": name,
        "Rated": f"{rated['demand'].count()} of {len(stations)}",
        "Ours, overall": ours[0],
        "Analyst, overall": theirs[0],
        "Ours, like": ours[1],
        "Analyst, like": theirs[1],
        "In range": kinds["coverage"]["all"],
        "Lowest kind": "{:.3f} ({})".format(kinds["coverage"].min(), kinds["coverage"].idxmin()),
        "Highest kind": "{:.3f} ({})".format(kinds["coverage"].max(), kinds["coverage"].idxmax()),
        "Means over real": sums["all"],
        "In the top tenth": sums["top tenth"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder to keep the studies and their lakes in")
    keep = parser.parse_args().keep
    with TemporaryDirectory() as folder:
        rows = pd.DataFrame([measured(name, (keep or Path(folder)) / name) for name in NETWORKS])
    print_table(
        pd.DataFrame([*rows.to_dict("records"), {"Network": "mean", **rows.mean(numeric_only=True)}]).fillna("")
    )


if __name__ == "__main__":
    main()

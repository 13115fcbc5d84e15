"""A small town with candidates, districts, people, designs and money, run to its report."""

import json

import numpy as np
import pandas as pd
import shapely

from petro_pipeline_tests.support import BRIEF, Project, at

STUDY = """
[[layers]]
path = "people.csv"
features = ["people"]
points = "sum"
[districts]
path = "districts.geojson"
[[designs]]
name = "=small"
ports = 2
power_kw = 22
price = 0.5
cost = 9000
expansion_cost = 3000
running_cost = 500
[[designs]]
name = "large"
ports = 3
power_kw = 22
price = 0.5
cost = 30000
[finance]
years = 5
energy_cost = 0.2
[coverage]
population = "people"
within_m = 100
[portfolio]
budget = 40000
objective = "npv"
"""


def town(folder, encoder, shuffled=False, objective="npv"):
    """Thirty stations whose sales follow the people around them. S29 is private, and S0 to S2 sell nothing."""
    project, ids = Project(folder), [f"S{n}" for n in range(30)]
    spots = pd.DataFrame([at(2000 * (n % 5), 2000 * (n // 5)) for n in range(30)], columns=["lon", "lat"])
    sold = 31 * (10 + 8.0 * np.arange(30)) * (np.arange(30) > 2)
    stations = spots.assign(station_id=ids, name=[f"Station {each}." for each in ids], ports=2, power_kw=22)
    project.write("stations.csv", stations.assign(publish=["yes"] * 29 + ["no"]))
    sold = np.random.default_rng(0).permutation(sold) if shuffled else sold
    project.write("totals.csv", pd.DataFrame({"station_id": ids, "month": "2023-07", "energy_kwh": sold}))
    homes = spots.assign(people=100 + 50 * np.arange(30))
    project.write("people.csv", pd.concat([homes, homes.assign(lon=homes["lon"] + 0.002)]))
    plots = homes[10::3].assign(lon=homes["lon"] + 0.002, name='=HYPERLINK("x") <b>', rent=250)
    project.write("candidates.csv", plots.assign(candidate_id=[f"C{n}" for n in plots.index]).drop(columns="people"))
    project.write(
        "supply.csv",
        "Name;Lon;Lat;Spare MW\n"
        + "".join(
            f"{name};{lon};{lat};0,18\n"
            for name, (lon, lat) in {"Top": at(4000, 12_000), "Foot": at(4000, 2000)}.items()
        ),
    )
    halves = {
        "South": shapely.box(*at(-900, -900), *at(9900, 7000)),
        "North": shapely.box(*at(-900, 7000), *at(9900, 11_000)),
    }
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
        for name, shape in halves.items()
    ]
    project.write("districts.geojson", json.dumps({"type": "FeatureCollection", "features": features}))
    more = 'columns = { spare_kw = "Spare MW" }' + STUDY.replace("npv", objective) + BRIEF.format(encoder=encoder)
    project.describe("stations", "totals", "candidates", "supply", more=more)
    project.build("report")
    return project

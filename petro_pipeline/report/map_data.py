"""What the report's map draws, packed by column so that tens of thousands of cells stay small."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from petro_pipeline.geo.grid import Grid
from petro_pipeline.geo.polygons import shapes_of

DETAILS = [
    "rank",
    "class",
    "demand",
    "demand_low",
    "demand_high",
    "first_year",
    "evidence",
    "excluded",
    "reasons",
    "similar_1",
    "similar_2",
    "similar_3",
]
MOST_ROAD_POINTS = 60_000


def _packed(table: pd.DataFrame) -> dict[str, Any]:
    """Each column as a list, and text as its distinct values with an index into them."""
    columns: dict[str, Any] = {}
    for name, values in table.items():
        if pd.api.types.is_numeric_dtype(values):
            digits = 6 if name in ("lon", "lat") else 2
            columns[str(name)] = [
                None if value != value else int(value) if value % 1 == 0 else value
                for value in values.astype(float).round(digits).tolist()
            ]
        else:
            index, distinct = pd.factorize(values)
            columns[str(name)] = {"values": distinct.tolist(), "index": index.tolist()}
    return {"length": len(table), "columns": columns}


def _outlines(polygons: pd.DataFrame) -> list[Any]:
    shapes = shapely.simplify(shapes_of(polygons), 1e-4)
    return [json.loads(text) for text in shapely.to_geojson(shapely.transform(shapes, lambda points: points.round(5)))]


def _roads(landmarks: Path) -> pd.DataFrame:
    points = pd.read_parquet(landmarks) if landmarks.exists() else pd.DataFrame(columns=["kind", "lon", "lat"])
    roads = points[points["kind"].isin(["major_road", "middle_road"])]
    return roads[["lon", "lat"]].iloc[:: len(roads) // MOST_ROAD_POINTS + 1].astype(float)


def map_data(tables: dict[str, pd.DataFrame], stations: pd.DataFrame, grid: Grid, landmarks: Path) -> dict[str, Any]:
    sites = tables["site_scores"].merge(tables["cells"][["cell_id", "grid_row", "grid_col"]])
    shares = [name for name in sites.columns if name.startswith("p_class_")]
    rows, verdict = np.unique(sites["grid_row"]), tables["verdict"].iloc[0]
    candidates = tables["candidate_scores"].reindex(columns=["candidate_id", "name", "lon", "lat", *DETAILS, *shares])
    return {
        "unit": verdict["unit"],
        "recommends": verdict["skill"] != "none",
        "grid": {
            "size": grid.cell_m,
            "height": grid.height,
            "widths": dict(zip(map(str, rows), grid.width(rows).tolist(), strict=True)),
        },
        "classes": dict(
            zip(
                map(str, tables["station_clusters"]["class"]),
                tables["station_clusters"]["description"],
                strict=True,
            )
        ),
        "cells": _packed(sites[["grid_row", "grid_col", *DETAILS, *shares]]),
        "candidates": _packed(candidates),
        "stations": _packed(stations[["station_id", "name", "lon", "lat", "demand"]]),
        "portfolio": _packed(tables["portfolio"][["order", "candidate_id", "lon", "lat"]]),
        "roads": _packed(_roads(landmarks)),
        "boundary": _outlines(tables["boundary"]),
        "exclusions": _outlines(tables["exclusions"]),
    }

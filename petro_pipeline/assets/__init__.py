"""The assets, a file for each stage."""

from typing import Any

import dagster as dg

from petro_pipeline.assets import features, labels, models, planning, reports, siting, sources

ASSETS: list[Any] = [
    asset
    for stage in (sources, features, labels, models, siting, planning, reports)
    for asset in dg.load_assets_from_modules([stage], group_name=stage.__name__.rpartition(".")[2])
] + [labels.classes_keep_their_meaning]

"""Points of interest, without the charging stations among them."""

import numpy as np
import pandas as pd

from petro_pipeline.sources.byproducts import LANDMARKS
from petro_pipeline.sources.files import suffix_of
from petro_pipeline.sources.intake import Intake, judge

CHARGER_CATEGORY = r"(?<!device.)(?<!phone.)charg(?:ing|er|e.?point)|充[电電](?!宝)|换电|\bevse\b|\birve\b"
# A name must say more than a category, as a bar or a car dealer can be called Charger.
CHARGER_NAME = "|".join(
    [
        r"(?<!device.)(?<!phone.)charg(?:ing|e).?(?:station|point|hub|park|plaza|place|post|pile)",
        r"\b(?:ev|electric.vehicle|car|fast|rapid|destination).?charg|supercharger",
        r"\b(?:ionity|fastned|evgo|electrify america|allego|instavolt|pod point|gridserve)\b",
        r"充[电電](?:站|桩|樁|中心|场|スタンド|スポット)|急速充電|换电站|[超快]充站|特来电|星星充电|전기차.?충전",
        r"lade.?(?:station|s[äa]e?ule|park|punkt|stasjon)|stromtankstelle|laadpa?al|laad(?:punt|station|plein)",
        r"laddstation|laddplats|latausasema|latauspiste|stacja ładowania|nabíjecí stanice|зарядная станция",
        r"(?:bornes?|station|point) de recharge|(?:punto|estación) de (?:re)?carga|electrolinera",
        r"(?:stazione|colonnina|punto) di ricarica|posto de carregamento|eletroposto",
    ]
)
NO_RIVAL = r"\bprivate\b|bicycle|e-?bike|fahrrad|scooter|自行车|电瓶车|两轮|专用|内部"
"""Chargers that the public cannot use for a car."""


def read_pois(intake: Intake) -> pd.DataFrame | None:
    if intake.study.pois is None:
        return None
    reader = intake.reader("pois", intake.study.pois)
    rows = reader.table().to_pandas()
    rows["category"] = rows["category"].str.lower()
    words = (rows["category"].fillna("") + " / " + rows["name"].fillna("").str.lower()).astype("category")
    rows["outcome"] = judge(
        rows,
        bad_position=rows["lon"].isna(),
        charging_station=rows["category"].str.contains(CHARGER_CATEGORY) | words.str.contains(CHARGER_NAME),
        duplicate=rows.duplicated(["lon", "lat", "category", "name"]),
    )
    rivals = (rows["outcome"] == "charging_station") & ~words.str.contains(NO_RIVAL)
    landmarks = [rows.loc[rivals, ["lon", "lat"]].assign(kind="charger")]
    for path in reader.paths:
        if suffix_of(path) == ".pbf":
            from petro_pipeline.sources.formats.osm import road_points

            landmarks.append(road_points(path))
    intake.save(LANDMARKS, pd.concat(landmarks).drop_duplicates().sort_values(["kind", "lon", "lat"]))
    pois = intake.kept([reader], rows).sort_values(["lon", "lat", "category"])
    return pois.assign(poi=np.arange(1, len(pois) + 1))

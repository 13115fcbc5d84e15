"""Points of interest, without the charging stations among them."""

import numpy as np
import pandas as pd

from petro_pipeline.lake.side_files import LANDMARKS, ROADS
from petro_pipeline.sources.reading.intake import Intake, judge
from petro_pipeline.study.files import suffix_of

CHARGER_CATEGORY = r"(?<!device.)(?<!phone.)(?<!dis)charg(?:ing|er|e.?point)|充[电電](?!宝)|换电|\bevse\b|\birve\b"
# A name must say more than a category, as a bar or a car dealer can be called Charger.
CHARGER_NAME = "|".join(
    [
        r"(?<!device.)(?<!phone.)\bcharg(?:ing.?(?:station|point|hub|park|plaza|place|post|pile|bay|$)|e.?(?:point|place)\b)",
        r"\b(?:ev|electric.vehicle|car|fast|rapid|destination|public|dc|ac).?charg|\bsupercharger",
        r"\b(?:ionity|fastned|evgo|electrify america|allego|instavolt|pod point|gridserve|shell recharge|bp pulse)\b",
        r"充[电電](?:站|桩|樁|中心|场|スタンド|スポット|$)|急速充電|换电站|[超快]充站|特来电$|云快充|전기차.?충전",
        r"(?:\b|schnell|elektro|auto)lade.?(?:station|s[äa]e?ule|park|punkt|stasjon)|(?:strom|elektro|\be-)tankstelle",
        r"laadpa?al|laad(?:punt|station|plein)|hurtiglad|lynlad|schnelllader|ładowarka|laddstation|laddplats|latausasema|latauspiste",
        r"stacja ładowania|nabíjecí stanice|зарядная станция|(?:punto|estación) de (?:re)?carga|electrolinera",
        r"(?:bornes?|station|point) de recharge(?! navigo)|(?:stazione|colonnina|punto) di ricarica",
        r"posto de carregamento|eletroposto",
    ]
)
BRANCH = r"[(（][^()（）]*店[)）]"
"""A chain's branch is named after its building, which may be a charger's."""
NO_RIVAL = r"\bprivate\b|bicycle|e-?bike|fahrrad|scooter|自行车|电瓶车|两轮|专用|内部"
"""Chargers that the public cannot use for a car."""


def read_pois(intake: Intake) -> pd.DataFrame | None:
    if intake.study.pois is None:
        return None
    reader = intake.reader("pois", intake.study.pois)
    rows = reader.table().to_pandas()
    rows["category"] = rows["category"].str.lower()
    names = rows["name"].fillna("").str.lower().str.replace(BRANCH, "", regex=True)
    words = (rows["category"].fillna("") + " / " + names).astype("category")
    rows["outcome"] = judge(
        rows,
        bad_position=rows["lon"].isna(),
        charging_station=rows["category"].str.contains(CHARGER_CATEGORY) | words.str.contains(CHARGER_NAME),
        duplicate=rows.duplicated(["lon", "lat", "category", "name"]),
    )
    rivals = (rows["outcome"] == "charging_station") & ~words.str.contains(NO_RIVAL)
    landmarks = [rows.loc[rivals, ["lon", "lat"]].assign(kind="charger")]
    if extracts := [path for path in reader.paths if suffix_of(path) == ".pbf"]:
        from petro_pipeline.sources.formats.osm import road_lines, road_points

        landmarks += map(road_points, roads := [road_lines(path) for path in extracts])
        intake.save(ROADS, pd.concat(roads).drop_duplicates())
    intake.save(LANDMARKS, pd.concat(landmarks).drop_duplicates().sort_values(["kind", "lon", "lat"]))
    pois = intake.kept([reader], rows).sort_values(["lon", "lat", "category"])
    return pois.assign(poi=np.arange(1, len(pois) + 1))

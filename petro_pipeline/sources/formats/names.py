"""What people call our columns, and what a column's name says about its unit."""

import re
import unicodedata
from functools import lru_cache

# In order of preference. `petro init` offers these where a column's values fit.
SYNONYMS = {
    "station_id": "station_id, site_id, location_id, station_code, station_no, charging_station_id, "
    "id_station_itinerance, id_station, standort_id, station, station_name, site, location, cp_id, charge_point_id, "
    "standort, ladestation, nom_station, 充电站编号, 充电站id, 充电站编码, 站点编号, 站点id, "
    "场站编号, 场站id, 电站编号, 电站id, 站编号, 充电站名称, 站点名称, 场站名称, 电站名称, 充电站",
    "candidate_id": "candidate_id, candidate, 候选点编号, 候选编号",
    "lon": "lon, longitude, lng, long, station_longitude, station_lng, längengrad, lengdegrad, x, easting, 经度",
    "lat": "lat, latitude, station_latitude, station_lat, breitengrad, breddegrad, y, northing, 纬度",
    "name": "name, station_name, site_name, site_location, poi_name, nom, nom_station, navn, naam, nazwa, nombre, "
    "bezeichnung, 名称, poi名称, 充电站名称, 站点名称, 场站名称, 电站名称",
    "ports": "ports, num_ports, number_of_ports, port_count, connectors, plugs, nbre_pdc, anzahl_ladepunkte, "
    "antall_ladepunkter, 充电枪数量, 枪数, 充电枪数",
    "dc_ports": "dc_ports, fast_ports, num_dc_ports, ev_dc_fast_count, 快充枪数, 直流枪数",
    "operator": "operator, operator_name, cpo, ev_network, nom_operateur, betreiber, operatør, 运营商",
    "price": "price_kwh, price_per_kwh, price, tariff_kwh, preis_kwh, prix_kwh, 电价",
    "closed": "closed, close_date, closing_date, decommissioned, 停运日期",
    "month": "month, report_month, monat, mois, måned, 月份",
    "first_day": "first_day, period_start",
    "last_day": "last_day, period_end",
    "uptime": "uptime, availability",
    "ports_in_use": "ports_in_use, ports_charging, ports_occupied, in_use, occupied, belegt, 占用枪数",
    "district": "district, council_area, council, borough, municipality, bezirk, stadsdeel, arrondissement, 行政区",
    "power_kw": "power_kw, rated_power_kw, max_power_kw, power_level_kw, rated_power, puissance_nominale, "
    "额定功率, 额定功率kw",
    "opened": "opened, open_date, opening_date, operational_date, commissioned, date_mise_en_service, "
    "inbetriebnahmedatum, inbetriebnahme, 投运日期, 投运时间, 开业日期",
    "publish": "publish, access_code",
    "charger_id": "charger_id, 充电桩编号, 桩编号",
    "start": "start, session_start, start_date_time, start_datetime, start_time, started_at, start_date, "
    "plug_in_time, connection_time, arrival, 充电开始时间, 开始时间, 开始充电时间, 开始日期",
    "end": "end, session_end, end_date_time, end_datetime, end_time, ended_at, stop_time, end_date, "
    "plug_out_time, disconnect_time, departure, 充电结束时间, 结束时间, 结束充电时间, 结束日期",
    "duration": "duration, total_duration_hh_mm_ss, duration_s, duration_sec, duration_seconds, duration_min, "
    "duration_minutes, duration_h, duration_hours, stay_min, 充电时长, 充电时长分钟, 充电时长秒, 充电时长小时",
    "energy_kwh": "energy_kwh, total_kwh, kwh, total_energy, energy_wh, energy, kwh_delivered, total_volume, "
    "volume, wh, 充电量, 充电电量, 电量, 充电量kwh, 充电电量kwh, 电量kwh, 充电量度, 充电电量度, 总电量",
    "charging_hours": "charging_hours, total_duration, total_hours, hours",
    "sessions": "sessions, session_count, number_of_sessions, 充电次数, 订单数",
    "session_id": "session_id, transaction_id, plug_in_event_id, charging_event, cdr_id, order_id, session, "
    "订单号, 订单编号, 充电订单号, 流水号",
    "port_id": "port_id, port_number, evse_uid, evse_id, charger_id, connector_id, connector, port, meter_id, "
    "充电枪编号, 枪编号, 枪号, 充电桩编号, 桩编号",
    "vehicle_id": "vehicle_id, vin, vehicle, car_id, car, vehicle_num, plate, licence_plate, license_plate, "
    "device_id, taxi_id, user_id, driver_id, 车辆编号, 车辆id, 车架号, 车牌号, 车牌, vin码, 车辆vin, 用户id",
    "charging_fee": "charging_fee, electricity_fee, energy_fee, fee, 电费, 充电电费, 电费元, 充电费",
    "service_fee": "service_fee, 服务费, 充电服务费, 服务费元",
    "wait_min": "wait_min",
    "distance_km": "distance_km",
    "time": "time, timestamp, datetime, date_time, gps_time, recorded_at, polled_at, zeitstempel, horodatage, "
    "tidspunkt, 时间, 数据时间, 采集时间, 定位时间, date, datum, dato, 日期",
    "soc": "soc, state_of_charge, soc_percent, soc_pct, battery_level, 剩余电量, 荷电状态, 电池电量",
    "category": "category, type, amenity, fclass, kind, poi_type, kategorie, catégorie, 类别, 类型, 大类",
    "cost": "cost, build_cost, capex, 成本, 投资, 造价",
    "extra_cost": "extra_cost, connection_cost, grid_connection_cost",
    "running_cost": "running_cost, opex",
    "rent": "rent, annual_rent, rent_a_year, rent_per_year, 年租金",
    "spare_kw": "spare_kw, headroom_kw, spare_mw, headroom_mw, headroom_kva, headroom_mva",
}
# Where no synonym is found, words in a name that point to a column.
HINTS = {
    "station_id": r"(station|site|location|standort|stasjon|lokasjon|borne).*\b(id|nr|no|code|nummer)\b"
    r"|\b(id|code)\b.*(station|site|borne)",
    "lon": r"\b(lon|lng|longitude|l(ä|ae)ngengrad)\b",
    "lat": r"\b(lat|latitude|breitengrad)\b",
    "start": r"start|begin|d[ée]but|created|plug ?in|\bconnect|arriv|ankunft|inicio|\b(von|fra)\b",
    "end": r"\bend|ende\b|\b(fin|bis|til)\b|stop|slutt|plug ?out|disconnect|depart|abfahrt",
    "duration": r"\bduration|dauer|\bdur[ée]e|varighet",
    "energy_kwh": r"^(?!.*(request|capacity|max|output|rated|price|cost|fee|preis|prix|pris|per))"
    r".*(\b[km]? ?wh\b|[eé]nerg|verbrauch|lademenge|consomm|forbruk)",
    "power_kw": r"\b(max|rated)\w* power\b|\bkw\b|nennleistung|anschlussleistung|\bpuissance\b|\beffekt\b",
    "vehicle_id": r"\b(vin|kennzeichen|immatriculation)\b|(vehicle|fahrzeug|v[ée]hicule|kjøretøy).*\b(id|nr)\b",
}

UNIT_WORDS = {
    "seconds": r"\b(s|secs?|seconds?)\b|秒",
    "minutes": r"\b(mins?|minutes?)\b|分",
    "hours": r"\b(h|hrs?|hours?)\b|小时",
    "MWh": r"\bm ?wh\b|兆瓦时",
    "UTC": r"\b(utc|gmt)\b(?! ?[+-])",
    "mm:ss": r"(?<![h:m])mm?:ss",
    "Wh": r"(?<!\bk )(?<![a-z])wh\b|(?<!千)瓦时",
    "W": r"(?<!\b[km] )\b(w|watts?)\b",
    "MW": r"\bm ?(w|va)\b",
    "metres": r"\b(m|meters?|metres?)\b",
    "miles": r"\b(mi|miles?)\b",
    "end": r"\b(end|ending|ende|bis|fin|until)\b|结束",
}


def as_seen(text: str) -> str:
    """The same for texts that look the same: composed or not, of any width, and however they are spaced."""
    usual_width = re.sub("[\uff00-\uffef]+", lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return " ".join(unicodedata.normalize("NFC", usual_width).split())


@lru_cache(2**12)
def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> str:
    """A column's name in lower case, with a space wherever a word begins."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold()


def synonyms(ours: str) -> list[str]:
    return [plain(name) for name in SYNONYMS.get(ours, ours).split(",")]


def unit_in(name: str, *units: str) -> str | None:
    """Which of the units a name such as "Stay (min)" or "energyWh" gives."""
    return next((unit for unit in units if re.search(UNIT_WORDS[unit], words(name))), None)

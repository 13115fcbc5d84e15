"""OCPI 2.2 and 2.3 CDRs and Locations, as rows with our column names."""

from typing import Any

from petro_pipeline.sources.formats.sheet import Unreadable

Record = dict[str, Any]


def is_ocpi(record: Record) -> bool:
    return "cdr_location" in record or ("party_id" in record and isinstance(record.get("coordinates"), dict))


def _before_tax(price: Record | None) -> float | None:
    """2.2 calls it excl_vat, and 2.3 before_taxes."""
    amount = (price or {}).get("before_taxes", (price or {}).get("excl_vat"))
    return None if amount is None else float(amount)


def _utc(time: str | None) -> str | None:
    """OCPI's times are UTC whether or not they end in Z."""
    return time + "Z" if time and not any(mark in time[10:] for mark in "Z+-") else time


def _place(location: Record) -> Record:
    position = location.get("coordinates") or {}
    return {
        "station_id": location.get("id"),
        "name": location.get("name"),
        "lon": position.get("longitude"),
        "lat": position.get("latitude"),
    }


def _cdr(cdr: Record) -> Record:
    location, token = cdr.get("cdr_location") or {}, cdr.get("cdr_token") or {}
    # Ids are case-insensitive, and unique only within the operator that issued them.
    operator = f"{cdr.get('country_code', '')}*{cdr.get('party_id', '')}*"
    total, energy = _before_tax(cdr.get("total_cost")), _before_tax(cdr.get("total_energy_cost"))
    parts = [_before_tax(cdr.get(f"total_{part}_cost")) for part in ("time", "fixed", "parking", "reservation")]
    if energy is None and total is not None:
        energy = max(0, total - sum(part or 0 for part in parts))
    credited = cdr.get("credit_reference_id") or "?"
    return {
        **_place(location),
        "session_id": f"{operator}{cdr['id']}".upper() if cdr.get("id") else None,
        "port_id": location.get("evse_uid"),
        "vehicle_id": token.get("uid"),
        "start": _utc(cdr.get("start_date_time")),
        "end": _utc(cdr.get("end_date_time")),
        "energy_kwh": cdr.get("total_energy"),
        "charging_fee": None if energy is None else f"{energy:.6f}",
        "service_fee": None if total is None or energy is None else f"{max(0, total - energy):.6f}",
        "credit_reference_id": f"{operator}{credited}".upper() if cdr.get("credit") is True else None,
    }


def _power_kw(connector: Record) -> float:
    if connector.get("max_electric_power"):
        return float(connector["max_electric_power"]) / 1000
    # max_voltage is from line to neutral, so each phase adds as much again.
    phases = {"AC_3_PHASE": 3, "AC_2_PHASE": 2, "AC_2_PHASE_SPLIT": 2}.get(connector.get("power_type", ""), 1)
    return float(connector.get("max_voltage") or 0) * float(connector.get("max_amperage") or 0) * phases / 1000


def _location(location: Record) -> Record:
    # An EVSE charges one vehicle at a time, however many connectors it has.
    evses = [evse for evse in location.get("evses") or [] if evse.get("status") != "REMOVED"]
    power = max((_power_kw(plug) for evse in evses for plug in evse.get("connectors") or []), default=0)
    return {
        **_place(location),
        "ports": len(evses) or None,
        "power_kw": f"{power:.4f}" if power else None,
        "publish": location.get("publish"),
    }


def as_row(record: Record) -> Record:
    try:
        return _cdr(record) if "cdr_location" in record else _location(record)
    except (AttributeError, TypeError, ValueError):
        raise Unreadable("it has an object whose fields are not of the types that OCPI 2.2 or 2.3 gives") from None

"""OCPI 2.1.1 to 2.3 CDRs and Locations, as rows with our column names."""

from typing import Any

from petro_pipeline.sources.formats.sheet import Unreadable

Record = dict[str, Any]
NOT_BUILT = ("PLANNED", "REMOVED")
NO_EVSE = "#NA"
"""A CDR's EVSE when a reservation ran out with no charging."""


def _is_cdr(record: Record) -> bool:
    return "cdr_location" in record or {"location", "start_date_time", "stop_date_time"} <= record.keys()


def is_ocpi(record: Record) -> bool:
    return _is_cdr(record) or (isinstance(record.get("coordinates"), dict) and bool({"party_id", "evses"} & {*record}))


def _before_tax(price: Record | str | None) -> float | None:
    """2.1.1 gives a number, 2.2 calls it excl_vat, and 2.3 before_taxes."""
    amount = price.get("before_taxes", price.get("excl_vat")) if isinstance(price, dict) else price
    return None if amount is None else float(amount)


def _party(record: Record) -> str | None:
    country, party = (str(record.get(key) or "").strip().upper() for key in ("country_code", "party_id"))
    return f"{country}*{party}" if party else None


def _place(location: Record, record: Record) -> Record:
    position = location.get("coordinates") or {}
    return {
        "station_id": location.get("id"),
        "name": location.get("name"),
        "lon": position.get("longitude"),
        "lat": position.get("latitude"),
        "operator": _party(record) or (location.get("operator") or {}).get("name"),
        "updated": record.get("last_updated"),
    }


def _cdr(cdr: Record) -> Record:
    location, token = cdr.get("cdr_location") or cdr.get("location") or {}, cdr.get("cdr_token") or {}
    # Ids are case-insensitive, and unique only within the operator that issued them.
    operator = f"{_party(cdr)}*" if _party(cdr) else ""
    total, energy = _before_tax(cdr.get("total_cost")), _before_tax(cdr.get("total_energy_cost"))
    parts = {part: _before_tax(cdr.get(f"total_{part}_cost")) for part in ("time", "fixed", "parking", "reservation")}
    if energy is None and total is not None:
        energy = max(total - sum(part or 0 for part in parts.values()), 0)
    credited = cdr.get("credit_reference_id") or "?"
    port = location.get("evse_uid") or (location.get("evses") or [{}])[0].get("uid")
    periods = cdr.get("charging_periods") or []
    measured = {each.get("type") for period in periods for each in period.get("dimensions") or []}
    return {
        **_place(location, cdr),
        "session_id": f"{operator}{cdr['id']}".upper() if cdr.get("id") else None,
        "port_id": port,
        "vehicle_id": token.get("uid") or cdr.get("auth_id"),
        "start": cdr.get("start_date_time"),
        "end": cdr.get("end_date_time") or cdr.get("stop_date_time"),
        "energy_kwh": cdr.get("total_energy"),
        "charging_fee": None if energy is None else f"{energy:.6f}",
        "service_fee": None if total is None or energy is None else f"{max(total - energy, 0):.6f}",
        "credit_reference_id": f"{operator}{credited}".upper() if cdr.get("credit") is True else None,
        "reservation": port == NO_EVSE or bool(parts["reservation"]) or "RESERVATION_TIME" in measured,
    }


def _power_kw(connector: Record) -> float:
    if watts := float(connector.get("max_electric_power") or 0):
        return watts / 1000
    # The voltage is from line to neutral, so each phase adds as much again. Many feeds give 400 V, between lines.
    phases = {"AC_3_PHASE": 3, "AC_2_PHASE": 2, "AC_2_PHASE_SPLIT": 2}.get(connector.get("power_type", ""), 1)
    volts, amps = (float(connector.get(f"max_{key}") or connector.get(key) or 0) for key in ("voltage", "amperage"))
    return volts * amps * (3**0.5 if phases == 3 and volts > 300 else phases) / 1000


def _location(location: Record) -> Record:
    # An EVSE charges one vehicle at a time, however many connectors it has.
    evses = location.get("evses") or []
    built = [evse for evse in evses if str(evse.get("status")).upper() not in NOT_BUILT]
    power = max((_power_kw(plug) for evse in built for plug in evse.get("connectors") or []), default=0)
    currents = [{str(plug.get("power_type") or "")[:2] for plug in evse.get("connectors") or []} for evse in built]
    return {
        **_place(location, location),
        "ports": len(built) or None,
        "dc_ports": sum("DC" in each for each in currents) if {"AC", "DC"} & set().union(*currents) else None,
        "power_kw": f"{power:.4f}" if power else None,
        "publish": location.get("publish"),
        "in_service": bool(built or not evses),
    }


def as_row(record: Record) -> Record:
    try:
        return _cdr(record) if _is_cdr(record) else _location(record)
    except AttributeError, LookupError, TypeError, ValueError:
        raise Unreadable(
            f"the fields of its object {record.get('id')!r} are not of the types that OCPI gives"
        ) from None

"""JSON and JSON Lines. Nested objects become columns such as `location.id`."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from petro_pipeline.sources.formats import ocpi, text
from petro_pipeline.sources.formats.sheet import MAX_IN_MEMORY_BYTES, Batch, Sheet, Unreadable, batches_of

Records = Callable[[], Iterator[tuple[int, Any]]]
# Numbers stay as written, so that a long id keeps its digits.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def _has_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    row: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            row |= _flat(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            row[prefix + key] = "" if value is None else str(value)
        elif not any(isinstance(each, dict | list) for each in value):
            row[prefix + key] = f"[{', '.join(map(str, value))}]" if value else ""
    return row


def _row(record: dict[str, Any]) -> dict[str, str]:
    return _flat(record) | _flat(ocpi.as_row(record) if ocpi.is_ocpi(record) else {})


def _lists_in(document: Any, prefix: str = "") -> dict[str, list[Any]]:
    """The lists of records in an envelope such as OCPI's {"data": [...]}, by the keys that lead to them."""
    if not isinstance(document, dict) or ocpi.is_ocpi(document):
        return {}
    if isinstance(data := document.get("data"), dict | list):
        return _lists_in(data, f"{prefix}data.") or {f"{prefix}data": data if isinstance(data, list) else [data]}
    found = {prefix + key: value for key, value in document.items() if _has_records(value)}
    return found or {
        name: each for key in document for name, each in _lists_in(document[key], f"{prefix}{key}.").items()
    }


def _unpaged(records: Records) -> Iterator[tuple[int, Any]]:
    """An API's pages may be saved one after another."""
    for number, record in records():
        data = record.get("data") if isinstance(record, dict) else None
        if _has_records(data) or (data == [] and "status_code" in record):
            yield from ((number, each) for each in data or ())
        else:
            yield number, data if isinstance(data, dict) and ocpi.is_ocpi(data) else record


def _sheet(records: Records, encoding: str, name: str = "") -> list[Sheet]:
    def rows() -> Iterator[tuple[int, dict[str, str] | None]]:
        return ((number, _row(record) if isinstance(record, dict) else None) for number, record in _unpaged(records))

    header = list(dict.fromkeys(name for _, row in rows() for name in row or ()))
    beyond_header = [""] * len(header) + ["not an object"]

    def read(take: Sequence[int]) -> Iterator[Batch]:
        cells = ((n, beyond_header if row is None else [row.get(name, "") for name in header]) for n, row in rows())
        return batches_of(cells, len(header), take)

    first = next((record for _, record in _unpaged(records) if isinstance(record, dict)), {})
    if not header and next(_unpaged(records), None):
        raise Unreadable("it has no records: JSON needs a list of objects, and JSON Lines one object on each line")
    standard = "OCPI" if ocpi.is_ocpi(first) else None
    return [Sheet(header, read, name, encoding=encoding, standard=standard)] if header else []


def open_json_lines(path: Path, encoding: str | None) -> list[Sheet]:
    encoding = encoding or text.encoding_of(path)

    def records() -> Iterator[tuple[int, Any]]:
        lines = (line for block in text.blocks(path, encoding) for line in block.removesuffix("\n").split("\n"))
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    yield number, DECODER.decode(line)
                except ValueError:
                    yield number, None

    return _sheet(records, encoding)


def open_json(path: Path, encoding: str | None) -> list[Sheet] | None:
    """None for GeoJSON, which has a reader of its own."""
    parts, size, encoding = [], 0, encoding or text.encoding_of(path)
    for block in text.blocks(path, encoding, lines=False):
        parts.append(block)
        if (size := size + len(block)) > MAX_IN_MEMORY_BYTES // 4:
            raise Unreadable("it is over the limit of 512 MB for one JSON document. Save it as JSON Lines")
    try:
        document = DECODER.decode("".join(parts))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return open_json_lines(path, encoding)
        raise Unreadable(f"it is not valid JSON at line {error.lineno}: {error.msg}") from None
    if isinstance(document, dict) and document.get("type") in (
        "FeatureCollection",
        "Feature",
        "Polygon",
        "MultiPolygon",
    ):
        return None
    lists = _lists_in(document) or {"": document if isinstance(document, list) else [document]}
    return [
        sheet
        for name, records in lists.items()
        for sheet in _sheet(partial(enumerate, records, 1), encoding, name * (len(lists) > 1))
    ]

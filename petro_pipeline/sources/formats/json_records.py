"""JSON and JSON Lines. Nested objects become columns such as `location.id`."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from petro_pipeline.sources.formats import ocpi, text
from petro_pipeline.sources.formats.sheet import MAX_IN_MEMORY_BYTES, Batch, Sheet, Unreadable, batches_of

Records = Callable[[], Iterator[tuple[int, Any]]]
# Numbers stay as written, so that a long id keeps its digits.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    row: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            row |= _flat(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            row[prefix + key] = "" if value is None else str(value)
    return row


def _unwrapped(document: Any) -> list[Any]:
    """The records of a list, a single object, or an envelope such as OCPI's {"data": [...]}."""
    if isinstance(document, list):
        return document
    if isinstance(document, dict) and not ocpi.is_ocpi(document):
        if isinstance(document.get("data"), dict | list):
            return _unwrapped(document["data"])
        lists = [value for value in document.values() if isinstance(value, list) and value]
        if len(lists := [value for value in lists if isinstance(value[0], dict)]) == 1:
            return lists[0]
    return [document]


def _sheet(records: Records) -> list[Sheet]:
    def rows() -> Iterator[tuple[int, dict[str, str] | None]]:
        for number, record in records():
            if isinstance(record, dict):
                yield number, _flat(ocpi.as_row(record) if ocpi.is_ocpi(record) else record)
            else:
                yield number, None

    header = list(dict.fromkeys(name for _, row in rows() for name in row or ()))
    beyond_header = [""] * len(header) + ["not an object"]

    def read(take: Sequence[int]) -> Iterator[Batch]:
        cells = ((n, beyond_header if row is None else [row.get(name, "") for name in header]) for n, row in rows())
        return batches_of(cells, len(header), take)

    first = next((record for _, record in records() if isinstance(record, dict)), {})
    if not header and next(records(), None):
        raise Unreadable("it has no records: JSON needs a list of objects, and JSON Lines one object on each line")
    return [Sheet(header, read, ocpi=ocpi.is_ocpi(first))] if header else []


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

    return _sheet(records)


def open_json(path: Path, encoding: str | None) -> list[Sheet] | None:
    """None for GeoJSON, which has a reader of its own."""
    parts, size = [], 0
    for block in text.blocks(path, encoding or text.encoding_of(path), lines=False):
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
    records = _unwrapped(document)
    return _sheet(lambda: enumerate(records, 1))

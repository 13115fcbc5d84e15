"""JSON and JSON Lines. Nested objects become columns such as `location.id`."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from petro_pipeline.sources.formats import ocpi, text
from petro_pipeline.sources.formats.sheet import MAX_IN_MEMORY_BYTES, Batch, Sheet, Unreadable, batches_of

Records = Callable[[], Iterator[tuple[int, Any]]]
# Numbers stay as written, so that a long id keeps its digits.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
ABOUT_A_PAGE = re.compile(
    r"(?i)^_?(status|timestamp|page|next|prev|count|total$|offset|limit|meta|links?|cursor|has_?more)"
)
NOT_SPACE = re.compile(r"\S")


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


def _on_page(record: Any) -> list[Any]:
    """The records of one of an API's pages; or the record itself, which may have a list of its own."""
    if _has_records(record):
        return record
    if not isinstance(record, dict) or ocpi.is_ocpi(record):
        return [record]
    own = [value for key, value in record.items() if not ABOUT_A_PAGE.search(key)]
    if len(own) == 1 and (_has_records(own[0]) or own[0] == []):
        return own[0]
    return own if len(own) == 1 and isinstance(own[0], dict) and ocpi.is_ocpi(own[0]) else [record]


def _unpaged(records: Records) -> Iterator[tuple[int, Any]]:
    return ((number, each) for number, record in records() for each in _on_page(record))


def _documents(text: str) -> Iterator[Any]:
    """One, or several pages that were saved one after another."""
    end = 0
    while start := NOT_SPACE.search(text, end):
        document, end = DECODER.raw_decode(text, start.start())
        yield document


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
    documents: list[Any] = []
    try:
        documents.extend(_documents(whole := "".join(parts)))
    except json.JSONDecodeError as error:
        # Where each line is a document, one bad line is a faulty row and no more.
        if not documents or whole.lstrip().partition("\n")[0].rstrip() in "[{":
            raise Unreadable(f"it is not valid JSON at line {error.lineno}: {error.msg}") from None
        return open_json_lines(path, encoding)
    document = documents[0] if len(documents) == 1 else documents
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

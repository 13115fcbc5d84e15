"""A file of any supported format, as sheets."""

import weakref
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError

from petro_pipeline.runtime import disk, passing
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats.archive import open_archive
from petro_pipeline.sources.formats.delimited import open_delimited
from petro_pipeline.sources.formats.json_records import open_json, open_json_lines
from petro_pipeline.sources.formats.names import plain
from petro_pipeline.sources.formats.parquet import open_parquet
from petro_pipeline.sources.formats.sheet import Batch, Sheet, Unreadable
from petro_pipeline.sources.formats.text import refuse_if_overpacked
from petro_pipeline.sources.formats.workbook import open_workbook
from petro_pipeline.study.files import DELIMITED, JSON_LINES, SUFFIXES, VECTOR, inside, partitions_of, suffix_of


@contextmanager
def naming(label: str) -> Iterator[None]:
    """Turn any failure to read a file into a message. A library's own words could quote a vehicle's id."""
    try:
        yield
    except Unreadable as error:
        raise PetroError(f"Cannot read {label}: {error}.") from None
    except UnicodeError:
        raise PetroError(f'Cannot read {label} as text. Set its encoding, such as encoding = "gbk".') from None
    except PermissionError:
        raise PetroError(f"Cannot read {label}: permission denied.") from None
    except (
        OSError,
        EOFError,
        RecursionError,
        zlib.error,
        zipfile.BadZipFile,
        CalamineError,
        ParseError,
        pa.ArrowInvalid,
    ) as error:
        if disk.is_full(error):
            raise
        raise PetroError(
            f"Cannot read {label}: it is damaged, cut short, or not of the format that its name says."
        ) from None


def open_sheets(path: Path, encoding: str | None = None, wanted: Sequence[str] = ()) -> list[Sheet]:
    """`wanted` are column names, by which a header is found below a title."""
    sheets = [sheet.with_constants(partitions_of(path)) for sheet in _by_format(path, encoding, wanted)]
    return [replace(sheet, standard="EV-ChART") if _is_ev_chart(sheet) else sheet for sheet in sheets]


def _is_ev_chart(sheet: Sheet) -> bool:
    names = {*map(plain, sheet.header)}
    return {"stationid", "sessionstart"} <= names and bool({"networkprovider", "sessionerror"} & names)


def _zipped(path: Path, encoding: str | None, wanted: Sequence[str]) -> list[Sheet]:
    """The maps in it, or else its other files. They are unpacked for as long as a sheet of theirs is in use."""
    folder = passing.private_folder()

    def read(sheet: Sheet, take: Sequence[int]) -> Iterator[Batch]:
        return sheet.read(take)

    weakref.finalize(read, passing.clear, folder)
    with open_archive(path) as archive:
        archive.extractall(folder)
    parts = [part for part in inside(folder) if suffix_of(part) in SUFFIXES and suffix_of(part) != ".zip"]
    if not (parts := [part for part in parts if suffix_of(part) in VECTOR] or parts):
        raise Unreadable(f"it holds no file whose name ends in one of {', '.join(SUFFIXES)}")
    return [
        replace(sheet, name=sheet.name or part.stem, read=partial(read, sheet))
        for part in parts
        for sheet in _by_format(part, encoding, wanted)
    ]


def _by_format(path: Path, encoding: str | None, wanted: Sequence[str]) -> list[Sheet]:
    suffix = suffix_of(path)
    if not path.stat().st_size:
        raise Unreadable("it is empty, as a failed export is. Export it again, or remove it")
    refuse_if_overpacked(path)
    if suffix in DELIMITED:
        return open_delimited(path, encoding, wanted)
    if suffix in JSON_LINES:
        return open_json_lines(path, encoding)
    if suffix == ".json" and (sheets := open_json(path, encoding)) is not None:
        return sheets
    if suffix == ".zip":
        return _zipped(path, encoding, wanted)
    if suffix in (".json", *VECTOR):
        from petro_pipeline.sources.formats.vector import open_vector

        return open_vector(path, encoding)
    if suffix == ".xlsx":
        return open_workbook(path, wanted)
    if suffix == ".parquet":
        return open_parquet(path)
    if suffix == ".pbf":
        from petro_pipeline.sources.formats.osm import open_osm

        return open_osm(path)
    raise Unreadable(f"its name ends in none of {', '.join(SUFFIXES)}")

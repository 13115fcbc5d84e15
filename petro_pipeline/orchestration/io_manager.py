"""Hands the lake's tables to assets, and stores the tables of the assets that a user adds."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_origin
from urllib.parse import quote

import dagster as dg
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake import catalog
from petro_pipeline.lake.fingerprints import library_versions
from petro_pipeline.lake.schema import SPAN
from petro_pipeline.lake.spans import rows_by_day
from petro_pipeline.lake.version import DATA, Version
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.orchestration.session import Session
from petro_pipeline.orchestration.step_log import failing_plainly
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.passing import passing_folder

UNPARTITIONED = "all"


def _name(context: dg.InputContext | dg.OutputContext) -> str:
    return "__".join(context.asset_key.path)


def _partitions(context: dg.InputContext | dg.OutputContext) -> list[str]:
    return sorted(context.asset_partition_keys) if context.has_asset_partitions else [UNPARTITIONED]


def _is_for_a_check(context: dg.InputContext) -> bool:
    """Dagster would give a check that declares no partitions every quarter, in a run of one."""
    with suppress(dg.DagsterInvariantViolationError):
        return bool((owner := context.step_context.assets_def) and not owner.keys)
    return False


def _is_in_spans(version: Version) -> bool:
    return SPAN in pq.read_schema(version.path).names


def _rows_of(version: Version) -> pa.Table:
    if not _is_in_spans(version):
        return pq.ParquetFile(version.path).read()
    with rows_by_day(version.path) as rows:
        return rows.to_arrow_table()


def _as(kind: Any, name: str, versions: dict[str, Version], file_of: Callable[[Version], Path]) -> Any:
    if get_origin(kind) is dict:
        return {key: _as(get_args(kind)[1], name, {key: version}, file_of) for key, version in versions.items()}
    if get_origin(kind) is list:
        return list(_as(dict[str, get_args(kind)[0]], name, versions, file_of).values())  # type: ignore[misc]
    if kind is Path and len(versions) == 1:
        return file_of(*versions.values())
    if kind not in (Any, pd.DataFrame, pa.Table):
        raise PetroError(
            f"{name} has {len(versions)} partitions here, and cannot be given as {getattr(kind, '__name__', kind)}. "
            "Annotate it as pd.DataFrame, pa.Table, Path for a single partition, or a list or dict of one of these."
        )
    tables = [*map(_rows_of, versions.values())]
    declared = RECIPES[name].table.schema() if name in RECIPES else []
    empty = pa.schema(field for field in declared if field.name != SPAN).empty_table()
    whole = pa.concat_tables(tables or [empty], promote_options="permissive")
    return whole if kind is pa.Table else whole.to_pandas()


def _as_table(name: str, value: Any) -> pa.Table:
    if isinstance(value, pd.Series | pd.DataFrame):
        frame = pd.DataFrame(value)
        return pa.Table.from_pandas(frame.reset_index(drop=not any(frame.index.names)), preserve_index=False)
    if isinstance(value, Path) and value.suffix == ".parquet":
        return pq.ParquetFile(value).read()
    if hasattr(value, "__arrow_c_stream__"):
        return pa.table(value)
    raise PetroError(
        f"The lake stores tables, and {name} returned a {type(value).__name__}. Return a DataFrame, an Arrow table or "
        "the Path of a Parquet file, or give the asset an io_manager_key of its own."
    )


class LakeIOManager(dg.IOManager):
    def __init__(self, session: Session) -> None:
        self.session, self._in_a_run = session, False
        self._read: dict[Any, list[Version]] = defaultdict(list)
        """By the op that was given them."""

    def load_input(self, context: dg.InputContext) -> Any:
        name, kind = _name(context), context.dagster_type.typing_type
        with failing_plainly():
            # `Definitions.load_asset_value` loads for no step.
            with suppress(dg.DagsterInvariantViolationError):
                self.session.begin(context.step_context.dagster_run, context.step_context.job_def)
                self._in_a_run = True
            inputs = self.session.inputs
            if kind is Version:
                # Our own assets ask for the quarter before apart, and go without it if it is not there.
                return inputs.load(name, context.partition_key)
            keys = _partitions(context)
            if context.has_partition_key and context.partition_key in keys and _is_for_a_check(context):
                keys = [context.partition_key]
            versions = {key: inputs.load(name, quote(key, safe="")) for key in keys}
            with suppress(dg.DagsterInvariantViolationError):
                self._read[context.op_def.name] += versions.values()
            return _as(kind, name, versions, self._file_of)

    def _file_of(self, version: Version) -> Path:
        """With the rows that a query sees."""
        if not _is_in_spans(version):
            return version.path
        if not self._in_a_run:
            raise PetroError(f"{version.table} has a file of its days only during a run. Ask for a DataFrame.")
        if not (path := self.session.copies / f"{version.id}.parquet").exists():
            with rows_by_day(version.path) as rows, disk.whole(path, durable=False) as draft:
                rows.write_parquet(str(draft))
        return path

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        if obj is not None and not isinstance(obj, Version):
            with failing_plainly():
                self._store(context, _as_table(_name(context), obj))

    def _store(self, context: dg.OutputContext, table: pa.Table) -> None:
        name, store, read = _name(context), self.session.inputs.store, self._read[context.op_def.name]
        if name.lower() in ("versions", *RECIPES) or len(keys := _partitions(context)) > 1:
            raise PetroError(f"{name} must have a name that the lake does not use, and make one partition in a run.")
        if not store.exists:
            raise PetroError(f"{store.folder} has no tables yet for {name} to go with. Materialize the study first.")
        if any(map(store.is_staged, read)):
            raise PetroError(f"{name} is not stored, as the run failed before its inputs became current.")
        quarterly = keys[0] in store.quarters()
        unmapped = ["__".join(dep.asset_key.path) for dep in context.asset_spec.deps if not dep.partition_mapping]
        # Those that are named in `deps` and never loaded count too.
        for version in store.currents().values():
            if version.table in unmapped and (not quarterly or version.quarter == keys[0]):
                read.append(version)
        if quarterly and "quarter" not in table.column_names:
            table = table.add_column(0, "quarter", pa.repeat(keys[0], len(table)))
        with passing_folder(store.work) as scratch:
            (folder := scratch / name).mkdir()
            pq.write_table(table.replace_schema_metadata(), folder / DATA)
            disk.flush(folder)
            recipe = {
                "table": name,
                "quarter": quote(keys[0], safe=""),
                "users_own": disk.file_digest(folder / DATA),
                "every_quarter_of": [] if quarterly else sorted(unmapped),
                "settings": {},
                "files": None,
                "code": None,
                "libraries": {},
                "encoder": None,
                "inputs": {version.slot: version.content for version in read},
            }
            made_from = {version.slot: version.id for version in read}
            facts = {"rows": len(table), "input_versions": made_from, "libraries": library_versions(), "seconds": None}
            with store.editing():
                catalog.declare(store, name, table.schema.remove_metadata())
                (version,) = store.promote([Version.seal(folder, recipe, **facts)])
                catalog.refresh(store)
        self.session.inputs.stale.pop(version.slot, None)
        context.add_output_metadata({"dagster/row_count": len(table), "path": dg.MetadataValue.path(version.folder)})


@dg.io_manager(required_resource_keys={"lake"}, description="The lake's tables, as pandas, Arrow or a path")
def lake_io_manager(context: dg.InitResourceContext) -> LakeIOManager:
    return LakeIOManager(context.resources.lake)

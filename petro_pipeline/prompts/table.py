"""Every cell's prompt on every day, with the whole quarter's quartiles."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.features.base_features import NO_FEATURE
from petro_pipeline.lake.schema import SPAN
from petro_pipeline.prompts.writer import PromptWriter, as_shown, quartiles
from petro_pipeline.runtime.errors import Lacking


def prompt_rows(cell_days: Path, features: list[str]) -> Iterator[pa.Table]:
    if not features:
        raise Lacking(NO_FEATURE)
    with pq.ParquetFile(cell_days) as file:
        days = file.read([SPAN])[SPAN].to_numpy()
        writer = PromptWriter({name: quartiles(file.read([name])[name].to_numpy(), days) for name in features})
        for batch in file.iter_batches(200_000, columns=["cell_id", "day", SPAN, *features]):
            values = batch.select(features).to_pandas().apply(as_shown)
            known = values.notna().any(axis=1).to_numpy()
            same = values[known].groupby(features, dropna=False, sort=False).ngroup().to_numpy()
            texts = pa.array(writer.prompts(values[known].drop_duplicates()), pa.string())
            yield pa.table(batch.drop_columns(features).filter(known)).append_column("text", texts.take(same))

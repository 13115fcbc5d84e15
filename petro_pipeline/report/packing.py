"""Tables packed by column, so that a page with a country's cells stays small. data.js unpacks them."""

import base64
import gzip
import json
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.lake.frames import to_figures


def to_three_figures(values: pd.Series) -> pd.Series:
    return pd.Series(to_figures(values.astype(float), 3).round(6), values.index)


def pack(tables: dict[str, pd.DataFrame], **plain: Any) -> str:
    """A line of JSON with each column's distinct values, and then the steps from one row's value to the next's.

    Neighbouring cells are alike, so the steps are small. They are stored a byte at a time, which compresses best.
    """
    layout: dict[str, Any] = {}
    planes = []
    for name, table in tables.items():
        layout[name] = {"length": len(table), "columns": {}}
        for column, values in table.items():
            position, distinct = pd.factorize(values, sort=pd.api.types.is_numeric_dtype(values))
            width = 1 if len(distinct) < 2**8 else 2 if len(distinct) < 2**16 else 4
            steps = np.diff(position + 1, prepend=0).astype(f"<u{width}")
            planes.append(steps.view(np.uint8).reshape(-1, width).T.tobytes())
            layout[name]["columns"][column] = {"width": width, "values": [None, *distinct.tolist()]}
    head = json.dumps({"tables": layout, **plain}, separators=(",", ":"), allow_nan=False).encode()
    return base64.b64encode(gzip.compress(b"".join([head, b"\n", *planes]), 6, mtime=0)).decode()

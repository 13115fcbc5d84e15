"""What was fitted, as a file of arrays and JSON. Loading one fills in known dataclasses, and so runs no code."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors.numpy
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, TypeAdapter, ValidationInfo

from petro_pipeline.runtime import disk


def _put_aside(array: np.ndarray, info: SerializationInfo) -> str:
    arrays: Any = info.context
    arrays[key := str(len(arrays))] = np.ascontiguousarray(array)
    return key


def _take_back(key: str, info: ValidationInfo) -> np.ndarray:
    arrays: Any = info.context
    return arrays.get_tensor(key)


Array = Annotated[np.ndarray, PlainValidator(_take_back), PlainSerializer(_put_aside)]


def save[T](kind: type[T], fitted: T, path: Path) -> None:
    layout = TypeAdapter(kind).dump_json(fitted, context=(arrays := dict[str, np.ndarray]()))
    with disk.whole(path, durable=False) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, {"layout": layout.decode()}))


def load[T](kind: type[T], path: Path) -> T:
    with safetensors.safe_open(path, "numpy") as file:
        return TypeAdapter(kind).validate_json(file.metadata()["layout"], context=file)

"""The device, the precision and the threads that training uses."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from petro_pipeline.runtime import machine

BUILDING = threading.RLock()
"""Held while a network is made or loaded, or the tokenizer or a cache is used: all threads share their state."""


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_bf16() -> bool:
    """Whether the hardware itself computes in bfloat16. Emulated, it is slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def fast_math(enabled: bool = True) -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=enabled and has_bf16())


@contextmanager
def threads(*, every_core: bool) -> Iterator[None]:
    """Small networks run one to a core, which is faster and gives the same sums on any machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(machine.cores() if every_core else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)

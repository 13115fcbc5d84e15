"""Puts one shard's fixes in order, and finds the repeats, the jumps and the stray readings of charge."""

import numpy as np
import pyarrow as pa

from petro_pipeline.geo.distance import metres, too_fast

STRAY_SOC_POINTS = 30
LONGEST_STRAY_RUN = 10
SILENCE_MICROS = 900e6
Fixes = dict[str, np.ndarray]


def _rows(fixes: Fixes, index: np.ndarray | slice) -> Fixes:
    return {name: column[index] for name, column in fixes.items()}


def _too_fast(a: Fixes, b: Fixes) -> np.ndarray:
    return too_fast(a, b, 1e-6 * (b["time"] - a["time"]))


def _out_and_back(before: Fixes, here: Fixes, after: Fixes) -> np.ndarray:
    """Whether the trace comes back near to where it was, and could have got there without `here`."""
    returns = 2 * metres(before, after) < np.minimum(metres(here, before), metres(here, after))
    return returns & ~_too_fast(before, after)


def _in_order(table: pa.Table) -> tuple[Fixes, np.ndarray]:
    """The fixes by vehicle and time, and which of them repeat the one before."""
    fixes = {name: table[name].to_numpy() for name in table.column_names}
    fixes["time"] = fixes["time"].view(np.int64)
    vehicle = table["vehicle_id"].combine_chunks().dictionary_encode()
    ranks = vehicle.dictionary.to_numpy().argsort().argsort().astype(np.min_scalar_type(len(vehicle.dictionary)))
    rank = ranks[vehicle.indices.to_numpy()]
    fixes = _rows(fixes, np.lexsort((fixes["time"], rank)))
    repeats = np.zeros(len(table), bool)
    repeats[1:] = (np.diff(fixes["time"]) == 0) & (np.diff(fixes["vehicle_id"]) == 0)
    # Of fixes with one time, the same one comes first whatever order they came in.
    tied = np.flatnonzero(repeats | np.roll(repeats, -1))
    order = np.lexsort([fixes[name][tied] for name in ("line", "file", "soc", "lat", "lon", "time", "vehicle_id")])
    for column in fixes.values():
        column[tied] = column[tied[order]]
    return fixes, repeats


def _jumps(fixes: Fixes, follows: np.ndarray) -> np.ndarray:
    """`follows[n]` is whether fix n is of the same vehicle as the one before; it has two more at the end."""
    fast = np.zeros_like(follows)
    fast[1:-2] = follows[1:-2] & _too_fast(_rows(fixes, slice(None, -1)), _rows(fixes, slice(1, None)))
    n = np.flatnonzero(fast[:-2] | fast[1:-1])
    before, here, after = (_rows(fixes, (n + step).clip(0, len(follows) - 3)) for step in (-1, 0, 1))
    # At either end of a trace, the odd one out is the fix whose neighbour agrees with the next.
    odd = np.select(
        [~follows[n], ~follows[n + 1]],
        [follows[n + 2] & ~fast[n + 2], follows[n - 1] & ~fast[n - 1]],
        _out_and_back(before, here, after),
    )
    return np.union1d(n[odd], _stray_runs(fixes, follows, fast))


def _stray_runs(fixes: Fixes, follows: np.ndarray, fast: np.ndarray) -> np.ndarray:
    """Jumps that last several fixes: out and back, or before or after a much longer stretch."""
    size = len(fixes["time"])
    opens = fast[:size] | ~follows[:size]
    opens[1:] |= np.diff(fixes["time"]) > SILENCE_MICROS
    first = np.flatnonzero(opens)
    lengths = np.diff(first, append=size)
    run = np.flatnonzero((lengths > 1) & (lengths <= LONGEST_STRAY_RUN) & (fast[first] | fast[first + lengths]))
    start, end, length = first[run], first[run] + lengths[run], lengths[run]
    earlier, later = (np.pad(lengths, 1)[run + step] for step in (0, 2))
    before, here, after = (_rows(fixes, n.clip(0, size - 1)) for n in (start - 1, start, end))
    stray = np.select(
        [fast[start] & fast[end], fast[start]],
        [_out_and_back(before, here, after) & (length <= np.maximum(earlier, later)), 2 * length <= earlier],
        2 * length <= later,
    )
    return np.concatenate([np.empty(0, int), *map(np.arange, start[stray], end[stray], strict=True)])


def _stray_charges(fixes: Fixes, follows: np.ndarray) -> np.ndarray:
    """Readings far from those on both sides, which agree and are at most two minutes apart."""
    soc, time = fixes["soc"], fixes["time"]
    n = np.flatnonzero(np.abs(np.diff(soc[:-1])) > STRAY_SOC_POINTS) + 1
    return n[follows[n] & follows[n + 1] & (time[n + 1] - time[n - 1] <= 120e6) & (abs(soc[n + 1] - soc[n - 1]) <= 5)]


def clean(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The good fixes in order, and the file, line and outcome of each of the others."""
    fixes, repeats = _in_order(table)
    dropped = {"duplicate": _rows(fixes, repeats)}
    fixes = _rows(fixes, ~repeats) if repeats.any() else fixes
    follows = np.zeros(len(fixes["time"]) + 2, bool)
    follows[1:-2] = np.diff(fixes["vehicle_id"]) == 0
    fixes["soc"][_stray_charges(fixes, follows)] = np.nan
    if len(first := np.flatnonzero(~follows[:-2])):
        # A vehicle that drives on 0% throughout does not report its charge.
        flat = np.fmax.reduceat(fixes["soc"], first) == 0
        fixes["soc"][np.repeat(flat, np.diff(first, append=len(fixes["soc"])))] = np.nan
    good = np.ones(len(fixes["time"]), bool)
    good[jumps := _jumps(fixes, follows)] = False
    dropped["jump"] = _rows(fixes, jumps)
    names = ("vehicle_id", "time", "lon", "lat", "soc")
    kept = {name: pa.array(fixes[name][good], table.schema.field(name).type, from_pandas=True) for name in names}
    faults = [
        pa.table({"file": rows["file"], "line": rows["line"], "outcome": pa.repeat(outcome, len(rows["line"]))})
        for outcome, rows in dropped.items()
    ]
    return pa.table(kept), pa.concat_tables(faults)

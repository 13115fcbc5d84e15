"""Runs independent pieces of work: on this machine's cores, or on a Dask cluster."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from petro_pipeline.runtime import machine, progress
from petro_pipeline.runtime.errors import PetroError

CONNECT_SECONDS = 20
WORKERLESS_SECONDS = 30


@lru_cache(1)
def _thread_pools(modules: int) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread(kind: str) -> Any:
    """For "blas" or "openmp": from now on, or as a context. Sums are the same only when taken in the same order."""
    # Looking for the libraries is slow, and only an import brings new ones.
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api=kind)


def _run_piece[T](piece: Callable[..., T], common: Callable[[], tuple[Any, ...]]) -> T:
    one_thread("blas")
    return piece(*common())


def read_ahead[T](items: Iterator[T]) -> Iterator[T]:
    """The same items, each made on a second thread while the one before is being used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, islice(items, 1))
        while made := coming.result():
            coming = pool.submit(list, islice(items, 1))
            yield from made


class Workers:
    """This process's own threads."""

    def map[T](self, label: str, pieces: Sequence[Callable[..., T]], *common: Any, alone: bool = False) -> list[T]:
        """Results in the order of `pieces`, each called with `common`. `alone` is for those that use every core."""
        results: list[T] = []
        pool = ThreadPoolExecutor(machine.cores())
        progress.listener().count(label, 0, len(pieces))
        try:
            # Libraries swap the warning filters, and among threads may put the wrong ones back.
            with warnings.catch_warnings():
                for result in (map if alone else pool.map)(partial(_run_piece, common=lambda: common), pieces):
                    results.append(result)
                    progress.listener().count(label, len(results), len(pieces))
        finally:
            pool.shutdown(cancel_futures=True)
        return results


class Cluster(Workers):
    """Dask workers that share the lake's folder."""

    def __init__(self, address: str, shared: Path) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise PetroError(
                "A Dask scheduler is set, but Dask is not installed. Install the package with its "
                "[dask] extra, or remove the setting."
            ) from None
        self.address = address
        try:
            self.client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise PetroError(
                f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} seconds. Start it, "
                "correct the address, or remove the setting to run in this process."
            ) from None
        try:
            self._wait_for_a_worker()
            self._check_workers(shared)
        except PetroError:
            self.close()
            raise

    def _wait_for_a_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
        except OSError:
            raise PetroError(
                f"The Dask scheduler at {self.address} has had no worker for {WORKERLESS_SECONDS} seconds. "
                "Start one and run again; finished work is kept."
            ) from None

    def _check_workers(self, shared: Path) -> None:
        # A nested function travels as code, so it runs even where the package is missing.
        def inspect(folder: str) -> tuple[str | None, bool]:
            import hashlib
            import importlib.util
            import pathlib

            spec = importlib.util.find_spec("petro_pipeline")
            if spec is None or spec.origin is None:
                return None, False
            files = sorted(pathlib.Path(spec.origin).parent.rglob("*"))
            code = b"".join(file.read_bytes() for file in files if file.suffix in (".py", ".sql"))
            return hashlib.sha256(code).hexdigest(), pathlib.Path(folder).is_dir()

        ours, _ = inspect(str(shared))
        found = {f"Dask worker {name}": result for name, result in self.client.run(inspect, str(shared)).items()}
        # The scheduler unpacks each piece before it hands it on, though it never reads the lake.
        found[f"The Dask scheduler at {self.address}"] = self.client.run_on_scheduler(inspect, str(shared))[0], True
        for who, (code, sees_lake) in found.items():
            if code is None:
                raise PetroError(f"{who} cannot import petro_pipeline. Install it there.")
            if code != ours:
                raise PetroError(f"{who} has another petro_pipeline. Install this one there.")
            if not sees_lake:
                raise PetroError(f"{who} cannot see {shared}. Mount the lake at that path.")

    def map[T](self, label: str, pieces: Sequence[Callable[..., T]], *common: Any, alone: bool = False) -> list[T]:
        # As a task of its own, it goes to each worker once, and is not lost with one.
        sent = self.client.submit(partial(partial, tuple, common), pure=False)
        futures = [self.client.submit(_run_piece, piece, sent, pure=False) for piece in pieces]
        while (done := sum(future.done() for future in futures)) < len(futures):
            for future in futures:
                if future.status == "error":
                    future.result()
            progress.listener().count(label, done, len(futures))
            self._wait_for_a_worker()
            time.sleep(0.05)
        progress.listener().count(label, done, len(futures))
        return [future.result() for future in futures]

    def close(self) -> None:
        self.client.close()

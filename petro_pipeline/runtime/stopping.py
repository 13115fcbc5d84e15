"""Ctrl-C and SIGTERM end a command within seconds, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from petro_pipeline.runtime import passing
from petro_pipeline.runtime.errors import PetroError

STOPPED = "The command was stopped. Whatever it stored is kept, and the next run does the rest."
GRACE_SECONDS = 3


@contextmanager
def stopping_promptly(tidy: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Either signal is an interrupt. Compiled code heeds none, so after a grace the process just ends.

    The lake is made to survive that. `tidy` gives the terminal back first.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    (heard, told), signalled, ended = socket.socketpair(), threading.Event(), threading.Event()

    def watch() -> None:
        while number := heard.recv(1):
            if number[0] in (signal.SIGINT, signal.SIGTERM):
                signalled.set()
            if signalled.is_set() and not ended.wait(GRACE_SECONDS):
                try:
                    passing.clear_ours()
                    tidy()
                    print(f"Error: {STOPPED}", file=sys.stderr, flush=True)
                finally:
                    os._exit(1)

    told.setblocking(False)
    before = signal.set_wakeup_fd(told.fileno()), signal.signal(signal.SIGTERM, signal.default_int_handler)
    (watching := threading.Thread(target=watch, daemon=True)).start()
    try:
        try:
            yield
        finally:
            ended.set()
            signal.set_wakeup_fd(before[0])
            signal.signal(signal.SIGTERM, before[1])
            told.close()
            watching.join()
            heard.close()
    except Exception:
        # A library such as DuckDB turns the interrupt into an error of its own.
        if signalled.is_set():
            raise PetroError(STOPPED) from None
        raise

"""Dagster's UI on a lake that has been run to its report. The baseline is a page that asks nothing of our code."""

import argparse
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from benchmarks.common import PETRO, print_table
from benchmarks.page_speed import OFFLINE

PAGES = {
    "The baseline: the deployment's settings": ("deployment/config", "telemetry"),
    "The graph of assets": ("asset-groups", "Materialize all"),
    "One asset": ("assets/verdict", "How far to trust the choice of place"),
    "The runs": ("runs", "Success"),
}


def seconds_to_show(browser: Browser, address: str, text: str) -> float:
    """With nothing in the browser's cache."""
    with browser.new_context() as context:
        page, started = context.new_page(), time.perf_counter()
        page.goto(address)
        page.get_by_text(text).filter(visible=True).first.wait_for()
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="The study file.")
    parser.add_argument("lake", type=Path)
    study, lake = vars(parser.parse_args()).values()
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command, started = [PETRO, "ui", study, "--lake", lake, "--port", str(port)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            if not any("Serving dagster-webserver" in line for line in server.stdout or ()):
                sys.exit("petro ui did not start. Run it by itself to see why.")
            rows = {"petro ui, until it serves": time.perf_counter() - started}
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
                for said, (path, text) in PAGES.items():
                    address = f"http://127.0.0.1:{port}/{path}"
                    rows[said] = median(seconds_to_show(browser, address, text) for _ in range(3))
        finally:
            server.terminate()
            server.communicate()
    print_table(pd.Series(rows, name="Seconds").rename_axis("").reset_index())


if __name__ == "__main__":
    main()

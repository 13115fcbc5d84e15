"""A report in headless Chromium: its size, how soon its map is drawn, and how smoothly that is dragged."""

import argparse
import shutil
import time
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Page, sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
COUNT_FRAMES = "window.frames_at = []; (function tick(at) { frames_at.push(at); requestAnimationFrame(tick); })(); 0"


def drag(page: Page) -> np.ndarray:
    """The milliseconds between frames while the map is dragged to and fro, and let go each time."""
    page.locator("#map").hover()
    page.evaluate(COUNT_FRAMES)
    for east in (200, -200, 200, -200):
        page.mouse.move(600, 400)
        page.mouse.down()
        page.mouse.move(600 + east, 420, steps=40)
        page.mouse.up()
        page.wait_for_timeout(400)
    return np.diff(page.evaluate("frames_at.slice(2)"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="+")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for path in parser.parse_args().pages:
            opening = []
            for _ in range(3):
                page, started = browser.new_page(viewport={"width": 1366, "height": 768}), time.perf_counter()
                page.goto(path.resolve().as_uri())
                page.wait_for_selector("#legend span")
                opening.append(time.perf_counter() - started)
                frames = drag(page)
                page.close()
            print(
                f"{path}: {path.stat().st_size / 1e6:.1f} MB, open in {median(opening):.1f} s, "
                f"{1000 / frames.mean():.0f} frames a second, the longest {frames.max():.0f} ms"
            )


if __name__ == "__main__":
    main()

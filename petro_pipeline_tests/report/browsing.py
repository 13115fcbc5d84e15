"""What a reader does to a page."""

import io

import numpy as np
from PIL import Image

LAPTOP = {"width": 1366, "height": 680}
PHONE = {"width": 390, "height": 720, "is_mobile": True, "has_touch": True}


def opened(page, address):
    page.goto(address if isinstance(address, str) else address.as_uri())
    page.wait_for_selector("#legend b")
    return page


def fetched(page):
    return {each.partition("#")[0] for each in page.asked if not each.startswith(("data:", "blob:", "about:"))}


def find(page, typed):
    """What the panel then says."""
    page.get_by_label("Find").fill(typed)
    page.keyboard.press("Enter")
    return page.locator("#details").inner_text()


def picture(page):
    return np.asarray(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB"), int)


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_label(f"Download {label}").click()
    return download.value.path().read_bytes()

"""What a page holds, read without a browser."""

import base64
import gzip
import html
import io
import json
import re

import numpy as np
import pandas as pd


def unpacked(text):
    stream = io.BytesIO(gzip.decompress(base64.b64decode(text)))
    found = json.loads(stream.readline())
    for name, table in found["tables"].items():
        columns = {}
        for column, stored in table["columns"].items():
            planes = [np.frombuffer(stream.read(table["length"]), np.uint8).astype(int) for _ in range(stored["width"])]
            index = sum(plane * 256**n for n, plane in enumerate(planes)).cumsum() % 256 ** stored["width"]
            columns[column] = [stored["values"][n] for n in index]
        found["tables"][name] = pd.DataFrame(columns)
    return found


def map_of(path):
    return unpacked(re.search(r'id="map-data">(.*?)<', path.read_text())[1])


def words_of(path):
    """What a reader sees, down to the settings."""
    markup = re.sub(r'<(script|style).*?</\1>|<section id="settings">.*?</section>', "", path.read_text(), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def everything_in(path):
    """A file's text, with a report's map unpacked and without its pictures."""
    text = re.sub(r'data:image/[^"]*|id="map-data">[^<]*', "", path.read_text())
    tables = map_of(path)["tables"].values() if path.name == "report.html" else ()
    return " ".join([text, *(table.to_csv() for table in tables)])

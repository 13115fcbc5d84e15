"""The look that all figures share, and how they are saved."""

import base64
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure

PROTOCOLS = {"new_sites": ("New sites", "#0b6e8a"), "shuffled": ("Shuffled", "#d08a2d")}
GOOD, BAD = "#0b6e8a", "#c9641e"
LOW_TO_HIGH = LinearSegmentedColormap.from_list("", ["#f7efb2", "#c5e1a5", "#7fc8b0", "#3fa3b8", "#2878b0", "#1f4688"])
"""It darkens evenly, so its order holds for every kind of colour vision and in grey."""
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "petro",
    "text.parse_math": False,
}


def shades(count: int, palest: float = 0) -> list[str]:
    """From low to high."""
    return [to_hex(each) for each in LOW_TO_HIGH(np.linspace(palest, 1, count))]


class Gallery:
    """Saves each figure as SVG and PNG, and keeps it for the page."""

    def __init__(self, folder: Path, simulated: bool, *, for_a_page: bool = True) -> None:
        self.folder, self.simulated, self.for_a_page = folder / "figures", simulated, for_a_page
        self.images: dict[str, str] = {}
        self.folder.mkdir()

    @contextmanager
    def figure(self, name: str, title: str, width: float = 6.4, height: float = 3.8) -> Iterator[Figure]:
        with mpl.rc_context(STYLE), warnings.catch_warnings():
            # A feature may be named in a script that the bundled font lacks; the SVG uses the reader's fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure((width, height), layout="constrained")
            figure.suptitle(title + " (simulated)" * self.simulated, x=0.01, ha="left", fontsize=11, fontweight="bold")
            yield figure
            figure.savefig(self.folder / f"{name}.png", dpi=110)
            if not self.for_a_page:
                return
            figure.set_layout_engine("none")
            figure.savefig(self.folder / f"{name}.svg", dpi=150, metadata={"Date": None, "Creator": None})
        self.images[name] = (
            "data:image/svg+xml;base64," + base64.b64encode((self.folder / f"{name}.svg").read_bytes()).decode()
        )

"""What the demand estimate adds up: each term is a block of features, such as a lattice over the map."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import normalize

SPACINGS_M = (250, 1000, 4000, 16_000, 64_000)
WORD = r"[\u4e00-\u9fff]{2}|[^\W\d_\u4e00-\u9fff]{2,}"
CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
TURNS = (np.eye(2), np.array([[1, 1], [-1, 1]]) / np.sqrt(2))


@dataclass(frozen=True)
class View:
    """Places as the estimate sees them. Numbers are centred on the training stations."""

    at: np.ndarray
    """[places, 2]: metres east and north."""
    numbers: np.ndarray
    hardware: np.ndarray
    """Log ports and log power first."""
    fast: np.ndarray
    price: np.ndarray
    youth: np.ndarray
    texts: pd.DataFrame
    """The operator, the name, and the attributes that are no numbers."""
    nearby: np.ndarray

    def without(self, columns: np.ndarray) -> "View":
        """The same places, were these numbers at the training stations' average."""
        return replace(self, numbers=np.where(columns, 0, self.numbers))


def _nodes(at: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """[places, 8]: the corners around each place in two lattices, one turned against the other, and their weights."""
    keys, weights = [], []
    for number, turn in enumerate(TURNS):
        corner, part = np.divmod(at @ turn / spacing + number / 3, 1)
        keys.append(((corner @ [2**20, 1])[:, None] + CORNERS @ [2**20, 1]) * 2 + number)
        weights.append(np.abs(1 - CORNERS[:, 0] - part[:, :1]) * np.abs(1 - CORNERS[:, 1] - part[:, 1:]))
    return np.hstack(keys), normalize(np.hstack(weights))


def _chosen(position: np.ndarray, weights: np.ndarray, width: int) -> sparse.csr_array:
    """A row of features from each row of positions. -1 is none."""
    starts = np.arange(0, position.size + 1, position.shape[1])
    return sparse.csr_array(
        ((weights * (position >= 0)).ravel(), position.clip(0).ravel(), starts), (len(position), width)
    )


def _smooth(values: np.ndarray, gamma: float, most: int) -> Nystroem:
    distinct = np.unique(values, axis=0)
    return Nystroem(gamma=gamma, n_components=min(most, len(distinct)), random_state=0).fit(distinct)


class Terms:
    """A term that the training stations cannot tell apart is left out. One about a text is named text:detail."""

    def __init__(self, view: View) -> None:
        self.nodes = {spacing: pd.Index(np.unique(_nodes(view.at, spacing)[0])) for spacing in SPACINGS_M}
        self.surroundings = _smooth(view.numbers, 0.5 / view.numbers.shape[1], 200)
        self.hardware = _smooth(view.hardware, 0.5, 60) if view.hardware.any() else None
        self.values, self.words = dict[str, pd.Index](), dict[str, Any]()
        for name in (name for name in view.texts if view.texts[name].nunique() > 1):
            known = view.texts[name].dropna()
            self.values |= {name: pd.Index(np.unique(known))} if name != "name" else {}
            # Two spellings of one operator share most of their words.
            shared = TfidfVectorizer(min_df=2, token_pattern=WORD)
            counted = CountVectorizer(min_df=3, token_pattern=WORD, binary=True, dtype=float)
            with suppress(ValueError):
                self.words[name] = counted.fit(known) if name == "name" else shared.fit(known.unique())
        self.names = [
            name for name, block in self._all(view).items() if abs(block - block[[0] * len(view.at)]).max() > 0
        ]

    def _all(self, view: View) -> dict[str, Any]:
        linear, size = view.numbers / np.sqrt(view.numbers.shape[1]), view.hardware[:, :1]
        blocks = {"surroundings": linear, "surroundings, curved": self.surroundings.transform(view.numbers)}
        for spacing, nodes in self.nodes.items():
            keys, weights = _nodes(view.at, spacing)
            blocks[f"{spacing} m"] = _chosen(nodes.get_indexer(keys.ravel()).reshape(keys.shape), weights, len(nodes))
        if self.hardware:
            distinct, kind = np.unique(view.hardware, axis=0, return_inverse=True)
            area = sparse.hstack([blocks["4000 m"], blocks["64000 m"]], "csr") / np.sqrt(2)
            blocks |= {
                "hardware": view.hardware,
                "hardware, curved": self.hardware.transform(distinct)[kind],
                "fast by surroundings": linear * view.fast,
                "fast by area": area.multiply(view.fast).tocsr(),
                "ports by surroundings": linear * size,
                "ports by area": blocks["4000 m"].multiply(size).tocsr(),
            }
        for name, values in self.values.items():
            blocks[f"{name}:value"] = _chosen(values.get_indexer(view.texts[name])[:, None], np.ones(1), len(values))
        # What the stations that leave a text blank have in common must not pass for the level of the others.
        for name in dict.fromkeys([*self.values, *self.words]):
            blocks[f"{name}:blank"] = 3.0 * view.texts[[name]].isna().to_numpy()
        if self.hardware and "operator" in self.values:
            crossed = [blocks["operator:value"].multiply(view.hardware[:, [n]]) for n in (0, 1)]
            blocks["operator:by hardware"] = sparse.hstack(crossed, "csr")
        for name, words in self.words.items():
            position, distinct = pd.factorize(view.texts[name].fillna(""))
            blocks[f"{name}:words"] = sparse.csr_array(words.transform(distinct))[position] / (
                2 if name == "name" else 1
            )
        return blocks | {"price": view.price, "youth": 3 * view.youth}

    def __call__(self, view: View) -> dict[str, Any]:
        blocks = self._all(view)
        return {name: blocks[name] for name in self.names}

"""What the demand estimate adds up: each term is a block of features, such as a lattice over the map."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from petro_pipeline.siting.storage import Array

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

    def rows(self, chosen: np.ndarray) -> View:
        return View(**{name: values[chosen] for name, values in vars(self).items()})

    def without(self, columns: np.ndarray) -> View:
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


@dataclass(frozen=True)
class Smooth:
    """Features whose products are nearly a Gaussian kernel."""

    gamma: float
    centres: Array
    mixing: Array

    @classmethod
    def fit(cls, values: np.ndarray, gamma: float, most: int) -> Smooth:
        distinct = np.unique(values, axis=0)
        fitted = Nystroem(gamma=gamma, n_components=min(most, len(distinct)), random_state=0).fit(distinct)
        return cls(gamma, fitted.components_, fitted.normalization_)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return rbf_kernel(values, self.centres, self.gamma) @ self.mixing.T


@dataclass(frozen=True)
class Words:
    """With `rarity` they are weighted by it, and otherwise each counts a half."""

    vocabulary: list[str]
    rarity: Array | None

    @classmethod
    def fit(cls, name: str, texts: pd.Series) -> Words:
        if name == "name":
            return cls(list(CountVectorizer(min_df=3, token_pattern=WORD).fit(texts).get_feature_names_out()), None)
        # Two spellings of one operator share most of their words.
        shared = TfidfVectorizer(min_df=2, token_pattern=WORD).fit(texts.unique())
        return cls(list(shared.get_feature_names_out()), shared.idf_)

    def __call__(self, texts: pd.Series) -> sparse.csr_array:
        position, distinct = pd.factorize(texts.fillna(""))
        counter = CountVectorizer(
            vocabulary=self.vocabulary, token_pattern=WORD, binary=self.rarity is None, dtype=float
        )
        counts = sparse.csr_array(counter.transform(distinct))
        return sparse.csr_array(counts / 2 if self.rarity is None else normalize(counts * self.rarity))[position]


@dataclass(frozen=True)
class Terms:
    """A term about a text is named text:detail."""

    nodes: dict[int, Array]
    surroundings: Smooth
    hardware: Smooth | None
    values: dict[str, list[str]]
    words: dict[str, Words]

    @classmethod
    def fit(cls, view: View) -> tuple[Terms, dict[str, Any]]:
        """With the stations' blocks, of those terms that tell them apart."""
        texts = {name: view.texts[name].dropna() for name in view.texts if view.texts[name].nunique() > 1}
        terms = cls(
            nodes={spacing: np.unique(_nodes(view.at, spacing)[0]) for spacing in SPACINGS_M},
            surroundings=Smooth.fit(view.numbers, 0.5 / view.numbers.shape[1], 200),
            hardware=Smooth.fit(view.hardware, 0.5, 60) if view.hardware.any() else None,
            values={name: list(np.unique(known)) for name, known in texts.items() if name != "name"},
            words={},
        )
        for name, known in texts.items():
            with suppress(ValueError):
                terms.words[name] = Words.fit(name, known)
        blocks, first = by_hardware(terms.of_the_place(view), view) | terms.of_the_station(view), [0] * len(view.at)
        return terms, {name: block for name, block in blocks.items() if abs(block - block[first]).max() > 0}

    def of_numbers(self, view: View) -> dict[str, Any]:
        """The terms of the place that read the surroundings."""
        linear = view.numbers / np.sqrt(view.numbers.shape[1])
        blocks = {"surroundings": linear, "surroundings, curved": self.surroundings(view.numbers)}
        return blocks | ({"fast by surroundings": linear, "ports by surroundings": linear} if self.hardware else {})

    def of_the_place(self, view: View) -> dict[str, Any]:
        """Before `by_hardware`."""
        blocks = self.of_numbers(view)
        for spacing, nodes in self.nodes.items():
            keys, weights = _nodes(view.at, spacing)
            position = pd.Index(nodes).get_indexer(keys.ravel()).reshape(keys.shape)
            blocks[f"{spacing} m"] = _chosen(position, weights, len(nodes))
        if self.hardware:
            area = sparse.hstack([blocks["4000 m"], blocks["64000 m"]], "csr") / np.sqrt(2)
            blocks |= {"fast by area": area, "ports by area": blocks["4000 m"]}
        return blocks

    def of_the_station(self, view: View) -> dict[str, Any]:
        blocks: dict[str, Any] = {}
        if self.hardware:
            # Each row as one value, which sorts many times faster.
            rows = np.ascontiguousarray(view.hardware).view(f"V{view.hardware[0].nbytes}")[:, 0]
            _, first, kind = np.unique(rows, return_index=True, return_inverse=True)
            blocks |= {"hardware": view.hardware, "hardware, curved": self.hardware(view.hardware[first])[kind]}
        for name, values in self.values.items():
            position = pd.Index(values).get_indexer(view.texts[name])
            blocks[f"{name}:value"] = _chosen(position[:, None], np.ones(1), len(values))
        # What the stations that leave a text blank have in common must not pass for the level of the others.
        for name in dict.fromkeys([*self.values, *self.words]):
            blocks[f"{name}:blank"] = 3.0 * view.texts[[name]].isna().to_numpy()
        if self.hardware and "operator" in self.values:
            crossed = [blocks["operator:value"].multiply(view.hardware[:, [n]]) for n in (0, 1)]
            blocks["operator:by hardware"] = sparse.hstack(crossed, "csr")
        blocks |= {f"{name}:words": words(view.texts[name]) for name, words in self.words.items()}
        return blocks | {"price": view.price, "youth": 3 * view.youth}


def by_hardware(terms: dict[str, Any], view: View) -> dict[str, Any]:
    """Multiplies those of a place's blocks, or of their effects, that are named "fast by" or "ports by"."""
    factors, found = {"fast": view.fast[:, 0], "ports": view.hardware[:, 0]}, dict(terms)
    for name, values in terms.items():
        if " by " in name:
            found[name] = sparse.diags_array(factors[name.partition(" by ")[0]]) @ values
    return found

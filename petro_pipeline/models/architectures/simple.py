"""Four baselines that read no text, to show what a language model is worth."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from petro_pipeline.geo.distance import nearest
from petro_pipeline.models.contract import History, Model
from petro_pipeline.models.scaling import fit_scaling, scaled

MOST_WORDS = 100


class ArrayModel(Model):
    """A model that is nothing but arrays once it is fitted."""

    arrays: dict[str, np.ndarray]

    @abstractmethod
    def learn(self, rows: pd.DataFrame, classes: np.ndarray) -> dict[str, np.ndarray]:
        """`classes` count from 0."""

    def fit(self, train: pd.DataFrame, stop: pd.DataFrame, epochs: int | None = None) -> History:
        rows = pd.concat([train, stop], ignore_index=True)
        self.arrays = {"scaling": fit_scaling(rows[list(self.setup.features)])}
        self.arrays |= self.learn(rows, rows["class"].to_numpy(int) - 1)
        return History()

    def numbers(self, rows: pd.DataFrame) -> np.ndarray:
        return scaled(self.setup.read(rows)[list(self.setup.features)], self.arrays["scaling"])

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        return self.arrays, {}

    def restore(self, arrays: dict[str, np.ndarray], fitted: dict[str, Any]) -> None:
        self.arrays = arrays


class Majority(ArrayModel):
    def learn(self, rows: pd.DataFrame, classes: np.ndarray) -> dict[str, np.ndarray]:
        return {"shares": np.bincount(classes, minlength=self.setup.classes) / len(classes)}

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        return np.tile(self.arrays["shares"], (len(rows), 1))


class Logistic(ArrayModel):
    def learn(self, rows: pd.DataFrame, classes: np.ndarray) -> dict[str, np.ndarray]:
        seen = np.unique(classes)
        weights, bias = (
            np.zeros((self.setup.classes, len(self.setup.features))),
            np.full(self.setup.classes, -np.inf),
        )
        bias[seen] = 0
        if len(seen) > 1:
            model = LogisticRegression(max_iter=1000).fit(self.numbers(rows), classes)
            # With two classes there is one row, for the second against the first.
            scored = seen[-len(model.coef_) :]
            weights[scored], bias[scored] = model.coef_, model.intercept_
        return {"weights": weights, "bias": bias}

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        return softmax(self.numbers(rows) @ self.arrays["weights"].T + self.arrays["bias"], axis=1)


class Trees(ArrayModel):
    """A random forest, kept as its nodes because scikit-learn's own format is a pickle."""

    def _words(self, rows: pd.DataFrame) -> Any:
        hashing = HashingVectorizer(n_features=2**20, binary=True, norm=None)
        return sparse.hstack(
            [hashing.transform(rows[name].astype("str").fillna("")) for name in self.setup.texts], "csc"
        )

    def numbers(self, rows: pd.DataFrame) -> np.ndarray:
        """And whether each of the commonest words is in its text."""
        words = [self._words(rows)[:, self.arrays["words"]].toarray()] if self.setup.texts else []
        return np.column_stack([super().numbers(rows), *words])

    def learn(self, rows: pd.DataFrame, classes: np.ndarray) -> dict[str, np.ndarray]:
        if self.setup.texts:
            counts = np.diff(self._words(rows.drop_duplicates(list(self.setup.texts))).indptr)
            used = np.flatnonzero(counts)
            self.arrays["words"] = used[np.argsort(-counts[used], kind="stable")[:MOST_WORDS]]
        forest = RandomForestClassifier(100, min_samples_leaf=3, random_state=self.setup.seed)
        trees = [tree.tree_ for tree in forest.fit(self.numbers(rows), classes).estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = sizes.cumsum() - sizes
        children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        # A leaf leads to itself, so that all rows can take the same number of steps.
        children = np.where(children < 0, np.arange(len(children))[:, None], children + roots.repeat(sizes)[:, None])
        shares = np.zeros((len(children), self.setup.classes), np.float32)
        shares[:, forest.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
        return {
            "roots": roots,
            "children": children.astype(np.int32),
            "feature": np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "shares": shares,
            "depth": np.array([max(tree.max_depth for tree in trees)]),
        }

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        forest, numbers = self.arrays, self.numbers(rows).astype(np.float32)
        node = np.tile(forest["roots"], (len(rows), 1))
        for _ in range(forest["depth"][0]):
            right = np.take_along_axis(numbers, forest["feature"][node], axis=1) > forest["threshold"][node]
            node = forest["children"][node, right.astype(int)]
        return forest["shares"][node].mean(axis=1, dtype=float)


class NearestStation(ArrayModel):
    """Predicts the mix of classes at the closest training station."""

    def learn(self, rows: pd.DataFrame, classes: np.ndarray) -> dict[str, np.ndarray]:
        places, place = np.unique(rows[["lon", "lat"]].to_numpy(float), axis=0, return_inverse=True)
        counts = np.zeros((len(places), self.setup.classes))
        np.add.at(counts, (place, classes), 1)
        return {"places": places, "shares": counts / counts.sum(axis=1, keepdims=True)}

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        _, closest = nearest(rows, pd.DataFrame(self.arrays["places"], columns=["lon", "lat"]))
        return self.arrays["shares"][closest]

"""Extra trees, kept as arrays so that they can be stored without a pickle."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, Tree

from petro_pipeline.siting.storage import Array

TREES = 150
NUMERIC = -1
"""scikit-learn's number of categories for an input that has none."""


@dataclass(frozen=True)
class Forest:
    """The trees' nodes, one tree after another."""

    sizes: Array
    children: Array
    """[nodes, 2], counted from their tree's root."""
    feature: Array
    number: Array
    """A branch's threshold, or a leaf's value."""
    importance: Array

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray, seed: int) -> Forest:
        leaf, inputs = int(np.clip(len(inputs) // 60, 3, 5)), np.asfortranarray(inputs, np.float32)
        # scikit-learn's own forest resets the process's warning filters for each tree, which breaks among threads.
        with config_context(skip_parameter_validation=True):
            trees = [
                ExtraTreeRegressor(min_samples_leaf=leaf, max_features=0.33, random_state=each)
                .fit(inputs, targets, check_input=False)
                .tree_
                for each in np.random.RandomState(seed).randint(2**31 - 1, size=TREES)
            ]
        left, right, feature, threshold, value = (
            np.concatenate([getattr(tree, name).ravel() for tree in trees])
            for name in ("children_left", "children_right", "feature", "threshold", "value")
        )
        return cls(
            sizes=np.array([tree.node_count for tree in trees]),
            children=np.column_stack([left, right]).astype(np.int32),
            feature=feature.astype(np.int16),
            number=np.where(left == TREE_LEAF, value, threshold),
            importance=np.sum([tree.compute_feature_importances() for tree in trees], axis=0),
        )

    def __post_init__(self) -> None:
        """The trees are walked by compiled code that checks no index, so a stored one must not lead it astray."""
        branch = self.children[:, 0] != TREE_LEAF
        own = (np.arange(len(branch)) - np.repeat(self.sizes.cumsum() - self.sizes, self.sizes))[branch, None]
        size, children, feature = (
            np.repeat(self.sizes, self.sizes)[branch, None],
            self.children[branch],
            self.feature[branch],
        )
        within = ((own < children) & (children < size)).all() and (
            (feature >= 0) & (feature < len(self.importance))
        ).all()
        if not (within and self.sizes.all()):
            raise ValueError("a tree points outside itself")

    @cached_property
    def _trees(self) -> list[Tree]:
        nodes, trees = np.zeros(len(self.number), NODE_DTYPE), []
        nodes["left_child"], nodes["right_child"] = self.children.T
        nodes["feature"], nodes["threshold"] = self.feature, self.number
        for own in np.split(nodes, self.sizes.cumsum()[:-1]):
            values = own["threshold"].reshape(-1, 1, 1).copy()
            trees.append(Tree(len(self.importance), np.ones(1, np.intp), 1, np.full(len(self.importance), NUMERIC)))
            trees[-1].__setstate__({"max_depth": len(own), "node_count": len(own), "nodes": own, "values": values})
        return trees

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """`inputs` are float32."""
        if inputs.shape[1] != len(self.importance):
            raise ValueError(f"the trees take {len(self.importance)} inputs, and were given {inputs.shape[1]}")
        return sum(tree.predict(inputs)[:, 0] for tree in self._trees) / np.array(len(self.sizes))

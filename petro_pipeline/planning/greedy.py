"""Plans made one action at a time. They find the solver its shortlist, and stand if it does no better."""

from collections.abc import Iterable, Iterator

import numpy as np

from petro_pipeline.planning.objectives import Objective
from petro_pipeline.planning.rules import MOST_ACTIONS, Limits, Rules

NOTHING = 1e-6


class Choosing:
    """Scores each action by what it would add, divided by `weights`."""

    def __init__(self, rules: Rules, objective: Objective, limits: Limits, weights: np.ndarray | float = 1) -> None:
        self.rules, self.limits, self.chosen = rules, limits, list[int]()
        self.weights = np.broadcast_to(np.maximum(weights, 1e-9), rules.cost.shape)
        self.scores, self._taking = objective.alone / self.weights, objective.taking()
        self.money, self.spare = limits.budget, rules.spare.to_numpy(float, copy=True)

    def only(self, allowed: np.ndarray) -> Choosing:
        self.scores[~allowed] = -np.inf
        return self

    def take(self, action: int) -> None:
        near, less = self._taking(action)
        self.scores[near] -= less / self.weights[near]
        self.scores[self.rules.too_close(action)] = -np.inf
        self.money -= self.rules.cost[action]
        self.spare -= self.rules.draws[:, [action]].toarray()[:, 0]
        self.chosen.append(action)

    def _best(self) -> Iterator[int]:
        """Each time, the best that can still be paid for and supplied."""
        draws = self.rules.draws
        while len(self.chosen) < min(self.limits.sites, MOST_ACTIONS) and self.scores.max(initial=-np.inf) > -np.inf:
            if self.rules.cost[best := int(self.scores.argmax())] > self.money + NOTHING:
                self.scores[self.rules.cost > self.money + NOTHING] = -np.inf
            elif (draws[:, [best]].toarray()[:, 0] > self.spare + NOTHING).any():
                whose = np.repeat(np.arange(draws.shape[1]), np.diff(draws.indptr))
                self.scores[whose[draws.data > self.spare[draws.indices] + NOTHING]] = -np.inf
            else:
                yield best

    def while_it_pays(self, first: Iterable[int] = ()) -> np.ndarray:
        for action in first:
            self.take(action)
        for best in self._best():
            if self.scores[best] * self.weights[best] <= NOTHING:
                break
            self.take(best)
        return np.array(self.chosen, int)

    def all_in_turn(self) -> np.ndarray:
        for best in self._best():
            self.take(best)
        return np.array(self.chosen, int)

    def in_each_district(self, count: int) -> np.ndarray:
        """Whether or not they pay."""
        district = self.rules.district
        for best in self.only(district >= 0)._best():
            self.take(best)
            if np.sum(district[self.chosen] == district[best]) == count:
                self.only(district != district[best])
        return np.array(self.chosen, int)

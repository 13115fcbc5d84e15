"""One call of HiGHS."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint

MOST_WORK = 300_000
"""Nodes times variables. The limit is not on its time, so that the answer is the same on any machine."""
OPTIONS = {"output_flag": False, "threads": 1, "mip_feasibility_tolerance": 1e-9}


class Answer(NamedTuple):
    chosen: np.ndarray | None
    """A mask, if any choice was found."""
    ceiling: float
    """Minus infinity where none exists."""


def maximize(
    gains: np.ndarray,
    constraints: Iterable[LinearConstraint],
    choices: int,
    gap: float,
    start: np.ndarray | None = None,
    work: int = MOST_WORK,
) -> Answer:
    """All variables lie from 0 to 1, and the first `choices` are whole. A constraint may leave out the others."""
    solver: Any = highspy.Highs()
    columns = np.arange(len(gains), dtype=np.int32)
    for name, value in (OPTIONS | {"mip_rel_gap": gap, "mip_max_nodes": 1 + work // len(gains)}).items():
        solver.setOptionValue(name, value)
    solver.addVars(len(gains), np.zeros(len(gains)), np.ones(len(gains)))
    solver.changeColsCost(len(gains), columns, -gains)
    solver.changeColsIntegrality(choices, columns[:choices], np.ones(choices, np.uint8))
    for each in constraints:
        rows = sparse.csr_array(each.A)
        solver.addRows(rows.shape[0], each.lb, each.ub, rows.nnz, rows.indptr, rows.indices, rows.data)
    if start is not None:
        solver.setSolution(choices, columns[:choices], start.astype(float))
    solver.run()
    if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return Answer(None, -np.inf)
    solution = solver.getSolution()
    chosen = np.array(solution.col_value[:choices]) > 0.5 if solution.value_valid else None
    return Answer(chosen, -solver.getInfo().mip_dual_bound)

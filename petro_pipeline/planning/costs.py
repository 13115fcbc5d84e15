"""A budget needs a cost for every site, which is known before anything is trained."""

from typing import TYPE_CHECKING

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Portfolio

if TYPE_CHECKING:
    import pandas as pd


def require_costs(settings: Portfolio, candidates: "pd.DataFrame | None") -> None:
    if not settings.budget or settings.site_cost:
        return
    if candidates is None or candidates.empty:
        raise PetroError("[portfolio] has a budget, but the sites have no cost. Set [portfolio] site_cost.")
    if missing := int(candidates["cost"].isna().sum()):
        raise PetroError(
            f"[portfolio] has a budget, but {missing:,} of the {len(candidates):,} candidates have no cost. "
            "Give each one, or set [portfolio] site_cost."
        )

"""A budget needs a cost for every site, which is known before anything is trained."""

from typing import TYPE_CHECKING

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Design, Portfolio

if TYPE_CHECKING:
    import pandas as pd


def chooses_designs(settings: Portfolio, designs: list[Design]) -> bool:
    """Only where each has a cost and there is a budget, as otherwise the largest would win for free."""
    return bool(settings.budget and designs) and all(design.cost for design in designs)


def require_costs(settings: Portfolio, designs: list[Design], candidates: "pd.DataFrame | None") -> None:
    if not settings.budget or settings.site_cost:
        return
    if candidates is None or candidates.empty:
        if chooses_designs(settings, designs):
            return
        raise PetroError("[portfolio] has a budget, but the sites have no cost. Set [portfolio] site_cost.")
    own = candidates[candidates["ports"].notna()] if chooses_designs(settings, designs) else candidates
    if missing := int(own["cost"].isna().sum()):
        raise PetroError(
            f"[portfolio] has a budget, but {missing:,} of the {len(candidates):,} candidates have no cost. "
            "Give each one, or set [portfolio] site_cost."
        )

"""What a plan needs to know of money, which is checked before anything is trained."""

from typing import TYPE_CHECKING

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Design
from petro_pipeline.study.study_file import Study

if TYPE_CHECKING:
    import pandas as pd

NO_INCOME = "Give each design or candidate a price and set [finance] energy_cost, or set [portfolio] margin."


def plans_designs(designs: list[Design]) -> bool:
    """A choice between several needs a cost for each, or the largest would win for free."""
    return len(designs) == 1 or (len(designs) > 1 and all(design.cost for design in designs))


def require_money(study: Study, candidates: "pd.DataFrame") -> None:
    settings, for_npv = study.portfolio, study.portfolio.objective == "npv"
    if for_npv and not settings.margin and study.finance.energy_cost is None:
        raise PetroError(f'[portfolio] has objective = "npv", but the sites have no income. {NO_INCOME}')
    if settings.site_cost or not (settings.budget or for_npv):
        return
    has = "a budget" if settings.budget else 'objective = "npv"'
    costed = bool(study.designs) and all(design.cost for design in study.designs)
    if candidates.empty and not costed:
        raise PetroError(
            f"[portfolio] has {has}, but the sites have no cost. Give each design one, or set [portfolio] site_cost."
        )
    if len(
        missing := candidates["candidate_id"][candidates["cost"].isna() & (candidates["ports"].notna() | (not costed))]
    ):
        raise PetroError(
            f"[portfolio] has {has}, but {len(missing):,} of the {len(candidates):,} candidates have no cost "
            f"that can be read, such as {missing.iloc[0]}. Give each one, or set [portfolio] site_cost."
        )

"""What would stop a plan, as far as that is known before anything is trained."""

import pandas as pd

from petro_pipeline.planning.rules import Limits
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Design, Portfolio
from petro_pipeline.study.study_file import Study

NO_INCOME = "Give a price for a kWh and set [finance] energy_cost, or set [portfolio] margin."


def plans_designs(designs: list[Design]) -> bool:
    """A choice between several needs a cost for each, or the largest would win for free."""
    return len(designs) == 1 or (len(designs) > 1 and all(design.cost for design in designs))


def require_money(study: Study, candidates: pd.DataFrame) -> None:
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


def require_room(settings: Portfolio, districts: int) -> None:
    if (needed := settings.min_per_district * districts) > (sites := Limits.of(settings).sites):
        default = ", which is the default without a budget" * (not settings.sites)
        raise PetroError(
            f"[portfolio] min_per_district = {settings.min_per_district} in {districts} districts needs {needed} "
            f"sites, and sites = {sites:.0f}{default}. Relax one of them."
        )

"""What a plan's figures leave out, or had to assume."""

import pandas as pd

from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.costs import NO_INCOME, plans_designs
from petro_pipeline.report.plan_sentences import counted
from petro_pipeline.study.study_file import Study

UNSPENT = {
    "sites": "the limit on sites is reached",
    "supply": "the grid has no spare power for another site that is worth building",
    "worth": "no other site would add to the result, at the spacing that is asked for",
}


def _of_money(plan: pd.DataFrame, study: Study, assumed: Assumed, candidates: pd.DataFrame) -> dict[str, object]:
    paying, free = plan["npv"].notna().all(), int((plan["running_cost"] == 0).sum())
    priced = any(design.price is not None for design in study.designs) or candidates["price"].notna().any()
    quoted = (candidates["cost"].notna() & candidates["ports"].isna()).any()
    uncosted = plan.loc[plan["cost"].isna(), "site"]
    which = (
        "Give each design a cost"
        if len(uncosted) == len(plan)
        else f"Give a cost to {', '.join(uncosted[:5])}" + " and the like" * (len(uncosted) > 5)
    )
    needed = [f"{which}, or set [portfolio] site_cost."] * bool(len(uncosted))
    needed += [NO_INCOME] * bool(plan["unit_price"].isna().any())
    return {
        f"There is no figure for the whole plan's profit. {' '.join(needed)}": needed,
        "The prices are not used, as [finance] has no energy_cost. Each site earns the margin.": (
            paying and priced and study.finance.energy_cost is None
        ),
        "Energy costs more than it sells for. Check that energy_cost and the prices are in one unit.": (
            (plan["unit_cost"] > plan["unit_price"]).any()
        ),
        "A design's cost stands in place of a candidate's own. To add that to it, name the column extra_cost.": (
            quoted and study.designs and all(design.cost for design in study.designs)
        ),
        f"No running cost is counted for {counted(free, 'site')}.": paying and free,
        f"Your data counts hours, so a port in use is taken to deliver {assumed.load_factor:.0%} of its rated power.": (
            paying and assumed.in_hours and plan["unit_cost"].any()
        ),
    }


def caveats(study: Study, assumed: Assumed, tables: dict[str, pd.DataFrame]) -> list[str]:
    plan, total, budget = tables["portfolio"], tables["plan_totals"].iloc[0], study.portfolio.budget
    estimated, unsupplied = pd.notna(total["demand_added"]), int(plan["substation"].isna().sum())
    said = {
        "The verdict is none, so the plan rests on where people live, and gives no demand or money.": not estimated,
        **(_of_money(plan, study, assumed, tables["candidates"]) if estimated else {}),
        "Not every design has a cost, so the largest would win for free. The typical station is planned.": (
            study.designs and not plans_designs(study.designs)
        ),
        f"The rest of the budget is not spent, as {UNSPENT.get(total['limited_by'])}.": (
            budget and budget > total["cost"] and total["limited_by"] in UNSPENT
        ),
        f"[supply] says nothing of {counted(unsupplied, 'site')}, whose power is taken to be there.": (
            study.supply and unsupplied
        ),
        "What a site takes from private stations is not counted, as that would show where they are.": (
            estimated and assumed.diversion and not tables["network"]["publish"].all()
        ),
        "Some sites are unlike any station's place, so their demand and money are untested.": (
            estimated and (plan["evidence"] == "unlike").any()
        ),
    }
    return [sentence for sentence, applies in said.items() if applies]

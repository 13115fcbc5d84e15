"""The rows of the page's lists of actions, designs and candidates, with their names and notes."""

import pandas as pd

from petro_pipeline.geo.distance import nearest
from petro_pipeline.report.plan_sentences import counted
from petro_pipeline.siting.designs import HARDWARE, OWN, TYPICAL, in_words


def _what(row: pd.Series) -> tuple[str, str]:
    """A design's name and its hardware; or the hardware alone, where it has no name."""
    hardware = in_words(row)
    if row["design"] in (OWN, TYPICAL, hardware):
        return "the typical station" if hardware == TYPICAL else hardware, ""
    return row["design"], hardware


def _neighbours(plan: pd.DataFrame, network: pd.DataFrame) -> list[str]:
    """Whether a new station's cell already holds a public one, and how far the nearest is."""
    held, metres = plan["cell_id"].map(network["cell_id"].value_counts()).fillna(0), nearest(plan, network)[0]
    said = []
    for action, count, away in zip(plan["action"], held.astype(int), metres, strict=True):
        far = f"{away / 1000:.1f} km" if away >= 995 else f"{round(away, -1):.0f} m"
        holds = f"its cell already holds {counted(count, 'station')}; " * bool(count)
        said.append(
            f"{holds}the nearest {'is' if count else 'station is'} {far} away"
            * bool(action == "build" and len(network))
        )
    return said


def _bearings(plan: pd.DataFrame, network: pd.DataFrame) -> list[str]:
    said = []
    for row, neighbours in zip(plan.itertuples(), _neighbours(plan, network), strict=True):
        # A station would otherwise be said to be near itself.
        around = row.place_name.removeprefix(f"Near {str(row.name).strip(' .,')}").lstrip(", ")
        parts = {
            around: pd.notna(row.name),
            f"in {row.district}": pd.notna(row.district),
            neighbours: True,
            "unlike any station's place": row.evidence == "unlike" and pd.notna(row.demand),
        }
        said.append("; ".join(part for part, applies in parts.items() if part and applies))
    return said


def actions_named(tables: dict[str, pd.DataFrame], network: pd.DataFrame) -> pd.DataFrame:
    """`network` has the public stations."""
    plan, stations = tables["portfolio"].merge(tables["portfolio_reasons"]), network.set_index("station_id")["name"]
    of_candidate = plan["candidate_id"].map(tables["candidates"].set_index("candidate_id")["name"].to_dict())
    plan["name"] = of_candidate.astype("str").fillna(plan["station_id"].map(stations.to_dict()).astype("str"))
    listed = plan["candidate_id"].astype("str").fillna("Station " + plan["station_id"].astype("str"))
    what = pd.DataFrame([_what(row) for _, row in plan.iterrows()], plan.index, ["what", "hardware"], dtype="str")
    return plan.assign(
        where=plan["name"].fillna(listed + ": " + plan["place_name"]).fillna(plan["place_name"]),
        **what,
        doing=plan["action"].map({"build": "Build: ", "expand": "Add ports: "}).astype("str") + what["what"],
        people_reached=plan["people_reached"].round(),
        bearings=_bearings(plan, network),
        opens="plan:" + plan["order"].astype("str"),
    )


def designs_compared(scores: pd.DataFrame, plan: pd.DataFrame) -> pd.DataFrame:
    """What each would sell at a middling site and at a good one. One that is `unlike` everywhere has neither."""
    offered = scores[scores["design"] != OWN]
    sound = offered[(offered["evidence"] == "ok") & ~offered["excluded"]].groupby("design")["demand"]
    designs = offered.groupby("design").agg({**dict.fromkeys(HARDWARE, "first"), "new_operator": "any"})
    designs = designs.assign(
        middling=sound.median(), top_tenth=sound.quantile(0.9), planned=plan["design"].value_counts()
    )
    notes = [
        [in_words(row)] * (in_words(row) not in (name, TYPICAL))
        + ["its operator is new to the network"] * row["new_operator"]
        + ["the network has built nothing like it at these places, so it is not recommended"] * pd.isna(row["middling"])
        for name, row in designs.iterrows()
    ]
    return designs.fillna({"planned": 0}).assign(note=["; ".join(each) for each in notes]).reset_index()


def candidates_in_order(scores: pd.DataFrame, plan: pd.DataFrame, recommends: bool) -> pd.DataFrame:
    """In the plan's order, so that the page has one."""
    order = scores["candidate_id"].map(plan.dropna(subset="candidate_id").set_index("candidate_id")["order"].to_dict())
    doubts = scores["evidence"].map(
        {"unlike": "unlike any station's place or design", "no_data": "no data, so not rated"}
    )
    return scores.assign(
        order=order.astype(float),
        where=scores["name"].fillna(scores["candidate_id"]),
        note=doubts.astype("str").mask(scores["excluded"], "in an exclusion zone"),
        opens="candidate:" + scores["candidate_id"].astype("str"),
    ).sort_values(["order", "rank" if recommends else "candidate_id"])

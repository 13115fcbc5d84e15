"""plan.xlsx. Its cash flows and NPVs are formulas on the assumptions, so a finance team can follow and change them."""

from collections.abc import Callable, Sequence
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.money import DAYS, discounts
from petro_pipeline.report.pages import rows

PORTFOLIO = [
    *("order", "action", "design", "site", "name", "place_name", "district", "substation", "lat", "lon"),
    *("ports", "dc_ports"),
    *("power_kw", "evidence", "demand", "demand_low", "demand_high", "demand_mean", "capacity", "chance_of_use"),
    *("shared", "demand_added", "cost", "running_cost", "rent", "unit_price", "unit_cost", "npv", "npv_low"),
    *("npv_high", "chance_of_loss", "irr", "payback_years", "payback_low", "payback_high", "break_even"),
    "people_reached",
]
FORMATS = {
    "0.0%": "chance_of_use shared turned_away chance_of_loss irr uptime utilization gap shortlist_gap",
    "0.00000": "lat lon",
    "0.000": "unit_price unit_cost value",
    "General": "order year ports dc_ports power_kw sites min_per_district builds expansions stations new_stations",
}
LIVE = ("discount_rate", "growth", "energy_cost", "first_year_share", "diversion")
READ_ME = (
    "Cash flows, and the npv and irr in Portfolio, are formulas. They follow the marked figures in Assumptions, and "
    "demand_mean, the costs and the unit prices in Portfolio. All else, the ranges and the choice of sites included, "
    "changes only with a new run. The cost falls in year 0, and each later year is discounted from its end."
)
Formulas = Callable[[int], dict[str, str]]
"""A row's formulas by column, from its position in the table."""


def _sheet(book: Workbook, name: str, table: pd.DataFrame, formulas: Formulas = lambda _: {}) -> None:
    """A formula is stored with its value, for readers that do not calculate. A user's text is only ever a string."""
    sheet = book.add_worksheet(name)
    for n, (column, values) in enumerate(table.items()):
        figures = pd.api.types.is_numeric_dtype(values)
        side = {"align": "right"} if figures else {"align": "left", "indent": 1}
        usual = "#,##0" if figures and values.abs().max() >= 1000 else "#,##0.0"
        look = next((look for look, names in FORMATS.items() if column in names.split()), usual)
        widest = 12 if figures else values.fillna("").astype(str).map(len).max()
        sheet.set_column(
            n,
            n,
            min(max(len(str(column)), widest if len(table) else 0) + 3, 100),
            book.add_format({"num_format": look, **side}),
        )
        sheet.write_string(0, n, column, book.add_format({"bold": True, "bottom": 1, **side}))
    for position, row in enumerate(rows(table)):
        written = formulas(position)
        for n, (column, value) in enumerate(row.items()):
            if isinstance(value, str):
                sheet.write_string(position + 1, n, value)
            elif value is not None and column in written:
                sheet.write_formula(position + 1, n, written[column], None, value)
            elif value is not None:
                sheet.write(position + 1, n, value)
    sheet.freeze_panes(1, 0)


def _letters(columns: Sequence[Any]) -> dict[str, str]:
    return {name: xl_col_to_name(n) for n, name in enumerate(columns)}


def _money_sheets(book: Workbook, plan: pd.DataFrame, flows: pd.DataFrame, assumptions: pd.DataFrame) -> None:
    assumed = Assumed.read(assumptions)
    flows = flows.assign(discounted=flows["cash"] * discounts(assumed)[flows["year"].to_numpy(int)])
    given = {name: f"Assumptions!$B${n}" for n, name in enumerate(assumptions["name"], 2)}
    years, of_flows = int(assumed.years) + 1, _letters(list(flows))

    def returns(action: int) -> dict[str, str]:
        first, last = 2 + action * years, 1 + (action + 1) * years
        cash, discounted = (
            f"'Cash flows'!{of_flows[name]}{first}:{of_flows[name]}{last}" for name in ("cash", "discounted")
        )
        found, paid = (
            {"npv": f"=SUM({discounted})", "irr": f"=IRR({cash},{plan['irr'].iloc[action]:.2f})"},
            plan["unit_cost"].iloc[action],
        )
        return found | ({"unit_cost": f"={given['energy_cost']}*{paid / assumed.energy_cost:.12g}"} if paid > 0 else {})

    def year_of(position: int) -> dict[str, str]:
        action, year = divmod(position, years)
        its = {name: f"Portfolio!${letter}${action + 2}" for name, letter in _letters(PORTFOLIO).items()}
        here = {name: f"{letter}{position + 2}" for name, letter in of_flows.items()}
        grown = given["first_year_share"] if year == 1 else f"(1+{given['growth']})^({here['year']}-1)"
        later = {
            "demand": f"={DAYS}*MIN(MIN({its['demand_mean']},{its['capacity']})*{grown},{its['capacity']})"
            f"*(1-{here['turned_away']})*{its['chance_of_use']}"
            f"*(1-{given['diversion']}*{its['shared']})",
            "revenue": f"={here['demand']}*{its['unit_price']}",
            "costs": f"={here['demand']}*{its['unit_cost']}+{its['running_cost']}+{its['rent']}",
        }
        return (later if year else {"costs": f"={its['cost']}"}) | {
            "cash": f"={here['revenue']}-{here['costs']}",
            "discounted": f"={here['cash']}/(1+{given['discount_rate']})^{here['year']}",
        }

    _sheet(
        book,
        "Assumptions",
        assumptions[["name", "value", "source"]].assign(
            formulas_follow_it=np.where(assumptions["name"].isin(LIVE), "yes", "no"), meaning=assumptions["meaning"]
        ),
    )
    _sheet(book, "Portfolio", plan[PORTFOLIO], returns)
    _sheet(book, "Cash flows", flows, year_of)


def write_workbook(tables: dict[str, pd.DataFrame], summary: list[str], path: Path) -> None:
    """`tables` hold only what may be published, and the portfolio has its sites' names."""
    with Workbook(content := BytesIO(), {"in_memory": True}) as book:
        # A date of its own would make every copy differ.
        book.set_properties({"created": datetime(2000, 1, 1)})
        sheet, plan = book.add_worksheet("Summary"), tables["portfolio"]
        sheet.set_column(0, 0, 110, book.add_format({"text_wrap": True, "valign": "top"}))
        sheet.set_column(1, 1, 16, book.add_format({"num_format": "#,##0"}))
        for n, line in enumerate(lines := [*summary, *[READ_ME] * bool(len(plan))]):
            sheet.write_string(n, 0, line)
            sheet.set_row(n, 15 * (len(line) // 95 + 1) + 6)
        totalled = [
            (name, said)
            for name, said in {"cost": "Total cost", "npv": "Total NPV"}.items()
            if len(plan) and plan[name].notna().all()
        ]
        for n, (name, said) in enumerate(totalled, len(lines) + 1):
            letter = _letters(PORTFOLIO)[name]
            sheet.write_string(n, 0, said, book.add_format({"bold": True}))
            sheet.write_formula(n, 1, f"=SUM(Portfolio!{letter}2:{letter}{len(plan) + 1})", None, plan[name].sum())
        _money_sheets(book, plan, tables["cash_flows"], tables["assumptions"])
        for name in ("sensitivity", "alternatives", "coverage", "coverage_gaps", "network"):
            if len(table := tables[name].drop(columns=["publish", "cell_id"], errors="ignore")):
                _sheet(book, name.replace("_", " ").capitalize(), table)
    path.write_bytes(content.getvalue())

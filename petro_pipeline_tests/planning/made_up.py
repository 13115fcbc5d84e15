"""Actions and assumptions with round figures, and no doubt in them unless a test adds it."""

import numpy as np
import pandas as pd

from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.cases import expected
from petro_pipeline.planning.portfolio import Planner, eligible
from petro_pipeline.study.settings import Portfolio
from petro_pipeline_tests.support import at

NO_POLYGONS = pd.DataFrame(columns=["district", "substation", "spare_kw", "geometry"])


def assumed(**changes):
    plain = {"years": 3, "discount_rate": 0.1, "first_year_share": 1, "reach_m": 1500, "diversion": 1}
    nothing = "growth first_year_error diversion_error market_swing nearby_correlation common_correlation"
    more = "slow_unused fast_unused expansion_error"
    return Assumed(**dict.fromkeys(f"{nothing} {more}".split(), 0) | plain | changes)


def places(metres, **columns):
    rows = pd.DataFrame([at(*np.atleast_1d(each)) for each in metres], columns=["lon", "lat"])
    return rows.assign(**columns)


def actions(metres, mean, **changes):
    """Candidates so many metres east, or east and north. Those at one position are one candidate."""
    rows = places(metres, demand_mean=mean)
    site = "C" + rows.groupby(["lon", "lat"], sort=False).ngroup().astype(str)
    plain = {"action": "build", "design": "plain", "site": site, "candidate_id": site, "cell_id": site}
    plain |= {"station_id": None, "evidence": "ok", "excluded": False, "ports": 2.0, "dc_ports": 0.0, "power_kw": 11.0}
    plain |= {"capacity": np.nan, "chance_of_use": 1.0, "crowding": 0.0, "shared": 0.0, "cost": 1000.0}
    plain |= {"running_cost": 0.0, "rent": 0.0, "extra_cost": 0.0, "unit_price": 0.5, "unit_cost": 0.3}
    plain |= dict.fromkeys(("demand", "demand_low", "demand_high"), rows["demand_mean"])
    return rows.assign(**plain | changes)


def planner(rows, given=None, districts=NO_POLYGONS, supply=NO_POLYGONS, within_m=None, unreached=None, **settings):
    given = given or assumed()
    wanted = Portfolio(**settings)
    return Planner(
        eligible(expected(rows, given), wanted.objective), wanted, given, districts, supply, within_m, unreached
    )

"""The assets, a file for each stage, and what runs them.

An asset imports what it calls inside its body. That keeps the definitions quick to load, and those
imports are how a change of code is traced to the assets that it affects.
"""

from petro_pipeline.assets import features, labels, models, reports, siting, sources
from petro_pipeline.assets.step import Step

STEPS: dict[str, Step] = {
    step.name: step for stage in (sources, features, labels, models, siting, reports) for step in stage.STEPS
}

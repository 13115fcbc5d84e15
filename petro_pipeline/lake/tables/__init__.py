"""Every table in the lake."""

from petro_pipeline.lake.schema import Table
from petro_pipeline.lake.tables import features, inputs, models, planning, siting

TABLES: dict[str, Table] = {
    table.name: table for stage in (inputs, features, models, siting, planning) for table in stage.TABLES
}

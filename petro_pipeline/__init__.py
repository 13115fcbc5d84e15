"""Where an EV charging station will do well, and how far to trust that."""

import os

# Users' data is private. These are read when the libraries are imported, so they are set first.
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

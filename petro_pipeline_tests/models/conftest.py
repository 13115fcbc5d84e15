import numpy as np
import pandas as pd
import pytest

from petro_pipeline.models.contract import Setup
from petro_pipeline.models.encoder.files import find_encoder
from petro_pipeline.study.settings import Encoder
from petro_pipeline.study.study_file import parse_study

FEATURES = ["traffic_volume", "poi_count"]


def separable(count, seed):
    """Three classes, each with its own size of number and its own part of town."""
    random = np.random.default_rng(seed)
    level = np.arange(count) % 3
    values = {feature: (random.uniform(1, 9, count) * 10.0**level).round() for feature in FEATURES}
    place = {"lon": level + random.uniform(0, 0.1, count), "lat": 0.0, "cell_id": np.arange(count) % 20}
    return pd.DataFrame({**values, **place, "class": level + 1})


@pytest.fixture(scope="session")
def encoder(tiny_encoder, tmp_path_factory):
    return find_encoder(Encoder(name=str(tiny_encoder)), tiny_encoder, tmp_path_factory.mktemp("embeddings"))


@pytest.fixture(scope="session")
def setup_of(encoder):
    def make(name, classes=3, preset="quick", **changes):
        setup = Setup.of(
            name, parse_study({"name": "x", "timezone": "UTC", "preset": preset}), FEATURES, classes, encoder
        )
        return Setup(**vars(setup) | {"settings": setup.settings and setup.settings.model_copy(update=changes)})

    return make

import numpy as np
import pandas as pd
import pytest

from petro_pipeline.lake.frames import to_figures
from petro_pipeline.prompts.writer import PromptWriter, as_shown, quartiles


def words(values):
    rows = pd.DataFrame({"x": values})
    return [clause.split("(")[1][:-2] for clause in PromptWriter.fit(rows, ["x"]).clauses(rows)[:, 0]]


def test_a_prompt_has_a_clause_for_each_feature_and_one_question():
    rows = pd.DataFrame({"poi_count": [1, 2, 3, 12345], "business_share": [0.12345, 0.5, np.nan, 0.9]})
    prompts = PromptWriter.fit(rows, list(rows)).prompts(rows)
    assert (
        prompts[0]
        == "POI count is 1 (low). Business share is 0.123 (low). Which class would a station built here fall in?"
    )
    assert prompts[2].startswith("POI count is 3 (high). Business share is unknown.")
    assert prompts[3].startswith("POI count is 12345 (highest).")


def test_quartiles_give_the_four_words():
    assert words(range(8)) == ["low"] * 2 + ["medium"] * 2 + ["high"] * 2 + ["highest"] * 2


def test_equal_values_get_equal_words_even_where_most_are_zero():
    assert words([0] * 9 + [4]) == ["low"] * 9 + ["highest"]
    assert set(words([0.50001, 0.50002, 0.50003, 0.50004])) == {"low"}


def test_quartiles_of_counted_values_are_numpys_of_the_repeated_ones():
    random = np.random.default_rng(0)
    for size in (1, 2, 7, 200):
        values, counts = random.integers(50, size=size), random.integers(1, 9, size)
        assert quartiles(values, counts) == pytest.approx(np.quantile(values.repeat(counts), [0.25, 0.5, 0.75]))


def test_values_are_shown_as_python_would_round_them():
    values = np.random.default_rng(0).normal(size=3000) * 10.0 ** np.arange(-9, 6).repeat(200)
    assert as_shown(values).tolist() == [float(f"{each:.3g}" if abs(each) < 100 else round(each)) for each in values]
    assert to_figures([1234, 0.0456, 0, -99.6], 2).tolist() == [1200, 0.046, 0, -100]

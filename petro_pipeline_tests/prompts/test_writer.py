import numpy as np
import pandas as pd

from petro_pipeline.prompts.writer import PromptWriter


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

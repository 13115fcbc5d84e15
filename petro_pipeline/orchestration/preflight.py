"""What would stop a late step, found from the early tables before anything is trained."""

from collections.abc import Collection

import pandas as pd

from petro_pipeline.evaluation.cross_validation import features_of
from petro_pipeline.lake.version import Version
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.planning.costs import require_money, require_room
from petro_pipeline.prompts.writer import PromptWriter
from petro_pipeline.study.study_file import Study

READ_WHOLE_PROMPTS = {"model_roberta"}
READ_AS_THE_STUDY_SAYS = {"model_petroberta", "rating_model", "holdout", "ablation", "variants"}
LONGEST_PROMPTS = 50


def _refuse_long_prompts(records: pd.DataFrame, encoder: EncoderFiles) -> None:
    prompts = sorted(set(PromptWriter.fit(records, features_of(records)).prompts(records)), key=len)[-LONGEST_PROMPTS:]
    # No token is shorter than a byte, so most studies need not load the tokenizer.
    if len(prompts[-1].encode()) + 2 > encoder.most_tokens:
        from petro_pipeline.models.encoder.network import tokenize

        tokenize(encoder, prompts)


def preflight(study: Study, steps: Collection[str], early: dict[str, Version], encoder: EncoderFiles | None) -> None:
    if "portfolio" in steps and "candidates" in early:
        require_money(study, early["candidates"].frame())
    if "portfolio" in steps and "districts" in early:
        require_room(study.portfolio, early["districts"].rows)
    whole = READ_WHOLE_PROMPTS | (READ_AS_THE_STUDY_SAYS if study.petroberta.text == "whole" else set())
    if encoder and "records" in early and early["records"].rows and whole.intersection(steps):
        _refuse_long_prompts(early["records"].frame(), encoder)

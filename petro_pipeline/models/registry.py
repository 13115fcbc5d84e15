"""Every model, by name. Nothing here imports torch: a model's file is loaded when it is first used."""

from typing import NamedTuple


class Entry(NamedTuple):
    file: str
    kind: str
    section: str | None = None
    """The section of the study file that holds its settings."""

    @property
    def module(self) -> str:
        return f"petro_pipeline.models.architectures.{self.file}"

    @property
    def needs_encoder(self) -> bool:
        return self.section in ("petroberta", "roberta")


MODELS = {
    "majority": Entry("simple", "Majority"),
    "logistic": Entry("simple", "Logistic"),
    "trees": Entry("simple", "Trees"),
    "nearest_station": Entry("simple", "NearestStation"),
    "petroberta": Entry("petroberta", "Petroberta", "petroberta"),
    "mlp": Entry("mlp", "Mlp", "baselines"),
    "text_rnn": Entry("text_rnn", "TextRnn", "baselines"),
    "text_cnn": Entry("text_cnn", "TextCnn", "baselines"),
    "text_rcnn": Entry("text_rcnn", "TextRcnn", "baselines"),
    "text_rnn_attention": Entry("text_rnn_attention", "TextRnnAttention", "baselines"),
    "fasttext": Entry("fasttext", "FastText", "baselines"),
    "dpcnn": Entry("dpcnn", "Dpcnn", "baselines"),
    "roberta": Entry("roberta", "Roberta", "roberta"),
}
PLANNERS_MODELS = [name for name, entry in MODELS.items() if entry.section in (None, "petroberta")]
PAPERS_MODELS = [name for name, entry in MODELS.items() if entry.section]

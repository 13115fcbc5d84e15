"""The study file's sections that shape the method, and the presets that fill them in."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.quarters import Quarter

OPENSTREETMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Labels(Section):
    k: Annotated[int, Field(ge=2, le=10)] | Literal["auto"] = 4
    """Number of classes, 2 to 10, or "auto" to choose from the diagnostics."""
    transform: Literal["log", "standardize"] = "log"
    """The value "log" takes log1p of counts and amounts first and keeps an outlier from becoming a class."""
    zero_fees_are_real: bool = False
    """Whether a price of zero throughout means free charging rather than a missing tariff."""


class Encoder(Section):
    name: str = "FacebookAI/roberta-base"
    """A BERT-style model: its name on the Hugging Face hub, or a folder."""
    revision: str = "main"
    """The branch, tag or commit of a hub model."""


class Training(Section):
    learning_rate: float = Field(default=3e-3, gt=0)
    """Adam's step size."""
    batch_size: int = Field(default=128, ge=1)
    """Rows in a step."""
    epochs: int = Field(default=12, ge=1)
    """The most epochs."""
    patience: int = Field(default=3, ge=1)
    """Epochs without a better held-out loss before stopping."""
    merge_rows: bool = True
    """Train identical inputs once, weighted by how often each class goes with them."""


class Baselines(Training):
    learning_rate: float = Field(default=1e-2, gt=0)
    """Adam's step size. Narrow networks with few epochs need a larger one than the paper's."""
    width: float = Field(default=0.0625, gt=0, le=1)
    """Layer sizes as a share of the paper's."""


class Roberta(Training):
    train_layers: int = Field(default=0, ge=0, le=12)
    """How many of the encoder's top layers are fine-tuned. With all of them, so are its embeddings."""
    encoder_learning_rate: float = Field(default=1e-5, gt=0)
    """Adam's step size for the fine-tuned layers."""


class Petroberta(Roberta):
    text: Literal["whole", "clauses"] = "clauses"
    """Encode the prompt as one text, or each clause alone."""
    fusion: Literal["concat", "conditional"] = "concat"
    """Put text and numbers side by side, or let the text scale and shift the numeric layers."""
    inputs: Literal["both", "numbers", "text"] = "both"
    """Which of the two branches the model has."""
    quartile_words: bool = True
    """Whether a clause names its value's quartile."""
    frozen_dims: int = Field(default=32, ge=0)
    """Principal components kept of each frozen embedding, fitted on training rows; 0 keeps all of it."""


class Evaluation(Section):
    folds: int = Field(default=5, ge=3, le=10)
    """Folds under each protocol."""
    records: int = Field(default=2000, ge=0)
    """About how many records the models are compared on: every station, sampled days. 0 takes all."""


class Design(Section):
    name: str = Field(min_length=1)
    """What it is called in tables and pages."""
    ports: int = Field(ge=1, le=998)
    """Vehicles that it can charge at once."""
    dc_ports: int | None = Field(default=None, ge=0)
    """How many of them are fast. By default all, from 43 kW, or else none."""
    power_kw: float | None = Field(default=None, gt=0, le=2000)
    """Rated power of its strongest port."""
    operator: str | None = None
    """As the stations name theirs."""
    price: float | None = Field(default=None, ge=0)
    """Of a kWh."""
    cost: float | None = Field(default=None, gt=0)
    """To build."""
    expansion_cost: float | None = Field(default=None, gt=0)
    """To add its ports at a busy station of like power. Without it, the design is never an expansion."""
    running_cost: float | None = Field(default=None, ge=0)
    """A year, for a new station or an expansion."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (self.dc_ports or 0) > self.ports:
            raise ValueError(f"'{self.name}' has {self.dc_ports} dc_ports of only {self.ports} ports")
        return self


class Finance(Section):
    years: int = Field(default=10, ge=1, le=50)
    """The years of a business case."""
    discount_rate: float = Field(default=0.06, ge=0, lt=1)
    """A year: 0.06 for 6%."""
    growth: float = Field(default=0, gt=-1, lt=1)
    """Of demand, a year."""
    energy_cost: float | None = Field(default=None, ge=0)
    """Paid for a kWh."""
    running_cost: float | None = Field(default=None, ge=0)
    """A year, for a site whose design gives none."""
    load_factor: float = Field(default=0.5, gt=0, le=1)
    """Where the study measures hours: the share of its rated power that a port in use is taken to deliver."""
    market_swing: float = Field(default=0.15, ge=0, le=1)
    """How far the whole market strays from `growth` in a year, as a standard deviation. It sets ranges, not means."""
    unused_share: float | None = Field(default=None, ge=0, lt=1)
    """The chance that a new site never sees use. By default, the share of your stations that saw none."""


class Coverage(Section):
    population: str
    """A layer's feature that counts people. The simulated city has one of its own, called "population"."""
    within_m: float = Field(gt=0)
    """The straight distance from a public station within which a person counts as served."""


class Portfolio(Section):
    objective: Literal["demand", "npv", "coverage"] = "demand"
    """What to maximize: demand added to the network, net present value, or people newly within reach."""
    min_per_district: int = Field(default=0, ge=0)
    """The fewest new stations in each of the [districts]."""
    sites: int | None = Field(default=None, ge=1, le=500)
    """The most sites to build or expand. Without this or a budget, ten."""
    budget: float | None = Field(default=None, gt=0)
    """The most to spend."""
    site_cost: float | None = Field(default=None, gt=0)
    """The cost of a site that has none of its own."""
    margin: float | None = Field(default=None, gt=0)
    """Earned on each unit of demand (kWh, or hour) after paying for energy, where no price and energy_cost say."""
    min_spacing_m: float = Field(default=1000, ge=0)
    """The least distance between two new stations."""
    reach_m: float = Field(default=1500, gt=0)
    """The distance over which two stations' shared custom falls to 1/e."""
    diversion: float | None = Field(default=None, ge=0, le=1)
    """How much of the custom that two stations share is merely moved between them. By default it is measured."""


class Report(Section):
    tiles: str = Field(default=OPENSTREETMAP, pattern=r"^https?://[\w.-]+(:\d+)?/([^\s{}]|\{[zxy]\})*$")
    """The address of the street background's tiles, with {z}, {x} and {y}. Nothing is fetched until a reader asks."""
    tiles_credit: str = Field(default="© OpenStreetMap contributors", min_length=1)
    """Their provider, in the words that its terms ask for."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not all(f"{{{name}}}" in self.tiles for name in "zxy"):
            raise ValueError("tiles must have {z}, {x} and {y}")
        if self.tiles != OPENSTREETMAP and "tiles_credit" not in self.model_fields_set:
            raise ValueError("tiles of your own need tiles_credit, which names their provider")
        return self


class Limits(Section):
    max_fault_share: float = Field(default=0.05, ge=0, le=1)
    """A run stops when more than this share of a source's rows is faulty, and more than max_fault_rows."""
    max_fault_rows: int = Field(default=20, ge=0)
    """Faulty rows that never stop a run."""
    max_session_kwh: float = Field(default=1000, gt=0)
    """A session with more energy is impossible."""
    max_session_kw: float = Field(default=1000, gt=0)
    """A session with a higher mean power is impossible."""


class Compute(Section):
    scheduler: str | None = None
    """A Dask scheduler's address. PETRO_SCHEDULER overrides it."""


class Simulation(Section):
    seed: int = Field(default=0, ge=0)
    """Decides the whole city."""
    size_km: float = Field(default=30, ge=3, le=100)
    """The side of the square city."""
    stations: int = Field(default=95, ge=1, le=2000)
    """Stations open throughout the first quarter."""
    vehicles: int = Field(default=6000, ge=10, le=200_000)
    """Vehicles that drive and charge."""
    traced_share: float = Field(default=0.15, gt=0, le=1)
    """The share of them that report GPS."""
    quarter: str = "2023-Q3"
    """The first quarter."""
    quarters: int = Field(default=1, ge=1, le=40)
    """How many quarters a run covers by default."""
    openings: int = Field(default=6, ge=0, le=100)
    """Stations that open in each later quarter."""

    @field_validator("quarter")
    @classmethod
    def _quarter(cls, text: str) -> str:
        try:
            return str(Quarter.parse(text))
        except PetroError as error:
            raise ValueError(str(error)) from None


_PATIENT = {"epochs": 60, "patience": 6}
_PAPER = {"epochs": 300, "patience": 20, "merge_rows": False}
_FINE_TUNED = {**_PAPER, "train_layers": 12, "learning_rate": 1e-5, "batch_size": 32}

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "quick": {},
    "full": {
        "evaluation": {"records": 0},
        "petroberta": _PATIENT,
        "roberta": _PATIENT,
        "baselines": {**_PATIENT, "width": 0.125},
    },
    "paper": {
        "labels": {"transform": "standardize"},
        "evaluation": {"records": 0},
        "petroberta": {**_FINE_TUNED, "text": "whole", "fusion": "concat"},
        "roberta": _FINE_TUNED,
        "baselines": {**_PAPER, "width": 1.0, "learning_rate": 1e-3, "batch_size": 128},
    },
}

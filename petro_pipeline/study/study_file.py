"""The study file, as typed and validated settings."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, get_args
from zoneinfo import available_timezones

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, model_validator

from petro_pipeline.runtime.errors import PetroError, suggestion
from petro_pipeline.study import settings, source_settings

DEMAND_SOURCES = ("sessions", "meters", "polls", "totals")
SIMULATED_PEOPLE = {
    "layers": [{"path": [], "features": ["population"], "points": "sum", "prompts": False}],
    "districts": {"path": []},
}
"""With no path, they are read from the simulated city's own files."""
DEMO = Path(__file__).with_name("demo.toml")

_known_zones = cache(available_timezones)


class Study(settings.Section):
    name: str = Field(pattern=r"^\w([\w .-]{0,78}\w)?$")
    """The study's folder in the lake: letters, digits, spaces, dots, dashes and underscores."""
    timezone: str
    """An IANA name. Days and quarters are local to it, as are times that carry no zone."""
    preset: Literal["quick", "full", "paper"] = "quick"
    """Fills in the sections on labels, models and evaluation; their own keys override it."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Decides the clustering, the folds and the training."""
    simulated: bool = False
    """Marks every page and summary as simulated. A [simulation] section implies it."""

    grid: source_settings.Grid = source_settings.Grid()
    stations: source_settings.Stations | None = None
    sessions: source_settings.Sessions | None = None
    meters: source_settings.Meters | None = None
    polls: source_settings.Polls | None = None
    totals: source_settings.Totals | None = None
    traces: source_settings.Traces | None = None
    pois: source_settings.Pois | None = None
    layers: list[source_settings.Layer] = []
    candidates: source_settings.Candidates | None = None
    districts: source_settings.Districts | None = None
    supply: source_settings.Supply | None = None
    exclusions: source_settings.Files | None = None
    simulation: settings.Simulation | None = None

    limits: settings.Limits = settings.Limits()
    labels: settings.Labels = settings.Labels()
    encoder: settings.Encoder = settings.Encoder()
    petroberta: settings.Petroberta = settings.Petroberta()
    roberta: settings.Roberta = settings.Roberta()
    baselines: settings.Baselines = settings.Baselines()
    evaluation: settings.Evaluation = settings.Evaluation()
    designs: list[settings.Design] = []
    finance: settings.Finance = settings.Finance()
    coverage: settings.Coverage | None = None
    portfolio: settings.Portfolio = settings.Portfolio()
    report: settings.Report = settings.Report()
    compute: settings.Compute = settings.Compute()

    _file: Path | None = PrivateAttr(None)

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def folder(self) -> Path:
        return self._file.parent if self._file else Path.cwd()

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        filled = {**given, "simulated": True} if "simulation" in given else dict(given)
        if "simulation" in given and "coverage" in given and "layers" not in given:
            filled = SIMULATED_PEOPLE | filled
        for section, values in settings.PRESETS.get(str(given.get("preset")), {}).items():
            if isinstance(own := given.get(section, {}), dict):
                filled[section] = values | own
        return filled

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sections = [getattr(self, name) for name in FILE_SECTIONS]
        zones = {
            self.timezone,
            *(getattr(section, "timezone", None) or self.timezone for section in sections),
        }
        for zone in zones - (known := _known_zones()):
            near = suggestion(zone, known)
            raise ValueError(
                f"timezone '{zone}' is not an IANA name such as Europe/Berlin. "
                + (near if near.startswith("Did") else "")
            )
        names = [name.lower() for layer in self.layers for name in layer.features]
        names += ["poi_count"] * bool(self.pois or self.simulation)
        names += ["traffic_volume", "low_battery_vehicles"] * bool(self.traces or self.simulation)
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the feature '{name}' comes from two sources. Rename it in [[layers]]")
        features = [name for layer in self.layers for name in layer.features]
        if self.coverage and self.coverage.population not in features:
            raise ValueError(f"[coverage] population '{self.coverage.population}' is not a feature of any [[layers]]")
        if self.coverage and any(
            self.coverage.population in each.features for each in self.layers if each.polygons == "mean"
        ):
            raise ValueError('[coverage] population must count people, and its layer has polygons = "mean", for rates')
        if self.portfolio.objective == "coverage" and not self.coverage:
            raise ValueError('[portfolio] objective = "coverage" needs a [coverage] section')
        if self.portfolio.min_per_district and not self.districts:
            raise ValueError("[portfolio] min_per_district needs a [districts] section")
        if len({design.name.casefold() for design in self.designs}) < len(self.designs):
            raise ValueError("two of the [[designs]] have the same name")
        use = [source.columns for name in DEMAND_SOURCES if (source := getattr(self, name))]
        measured = [each[name] for each in use for name in (*source_settings.MEASURED, "uptime") if name in each]
        for column in (column for column in (self.stations.attributes if self.stations else ()) if column in measured):
            raise ValueError(f"'{column}' measures a station's use, so it cannot be one of its attributes")
        if self.simulation and any(getattr(self, name) for name in ("stations", *DEMAND_SOURCES, "traces", "pois")):
            raise ValueError("[simulation] makes its own stations, sessions, traces and POIs. Remove one side")
        return self


def section_model(annotation: Any) -> Any:
    """The model of a field that is a section, or None for a plain key."""
    options = (annotation, *get_args(annotation))
    return next((kind for kind in options if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


SECTIONS = {name: model for name, field in Study.model_fields.items() if (model := section_model(field.annotation))}
FILE_SECTIONS = tuple(name for name, model in SECTIONS.items() if issubclass(model, source_settings.Files))
SOURCES = (*FILE_SECTIONS, "boundary")
"""The tables that are read from the user's files."""


def _explain(error: ValidationError) -> str:
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    location = problem["loc"]
    names, model, sections = [key for key in location if isinstance(key, str)], Study, list[str]()
    while len(names) > 1 and (field := model.model_fields.get(names[0])) and (inner := section_model(field.annotation)):
        model, sections, names = inner, [*sections, names[0]], names[1:]
    section = f"[{'.'.join(sections)}]" * bool(sections)
    where = f"{section} {''.join(names[:1])}".strip()
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{names[0]}'{f' in {section}' * bool(section)}. {suggestion(names[0], model.model_fields)}"
    if problem["type"] == "missing":
        return f"{where} is missing."
    if problem["type"] == "value_error":
        return f"{where}: " * bool(where) + problem["msg"].removeprefix("Value error, ").strip(" .") + "."
    return f"{where}: {problem['msg'].lower()}, found {problem['input']!r}."


def parse_study(values: dict[str, Any], file: Path | None = None) -> Study:
    try:
        study = Study.model_validate(values)
    except ValidationError as error:
        raise PetroError(f"{file or 'The study'}: {_explain(error)}".replace("?.", "?")) from None
    study._file = file
    return study


def load_study(path: Path | str | None) -> Study:
    """Read a study file. With none, the study is the simulated city."""
    if not path:
        return parse_study(tomllib.loads(DEMO.read_text(encoding="utf-8")))
    file = Path(path).resolve()
    try:
        text = file.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text)
    except OSError as error:
        raise PetroError(f"Cannot read the study file {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise PetroError(f"{file} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise PetroError(f"{file} is not valid TOML: {error}.") from None
    lines = [str(n) for n, line in enumerate(text.split("\n"), 1) if re.match(r'[^#]*= \[?"\?"', line)]
    if lines:
        raise PetroError(f'{file} has questions to answer: replace the "?" on line {", ".join(lines)}.')
    return parse_study(values, file)

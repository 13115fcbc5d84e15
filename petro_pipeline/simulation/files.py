"""Where a simulated study's raw files lie. They hold raw vehicle ids, so they stay out of the lake."""

from pathlib import Path

from petro_pipeline.runtime import disk, machine, progress
from petro_pipeline.study.files import paths_of
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import SECTIONS, Study

FILES = {
    "stations": "stations.csv",
    "sessions": "sessions.csv",
    "traces": "traces.parquet",
    "pois": "pois.csv",
}


PEOPLE = {"layers": "population.csv", "districts": "districts.geojson"}


def supplies(study: Study, section: str) -> bool:
    """Whether the section is read from the simulated city's files."""
    pathless = section in PEOPLE and getattr(study, section) and not paths_of(study, section)
    return bool(study.simulation and (section in FILES or pathless))


def identity(study: Study) -> str:
    """Changes whenever the files would."""
    code = [disk.file_digest(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    settings = study.simulation.model_dump(exclude={"quarters"}) if study.simulation else None
    return disk.digest([settings, study.timezone, code])[:16]


def with_files(study: Study, quarter: Quarter) -> Study:
    """The study with its sections pointed at the simulated quarter's files, which are written if need be."""
    if study.simulation is None:
        return study
    folder = machine.cache_folder() / "simulated" / identity(study) / str(quarter)
    if not all((folder / name).exists() for name in (FILES | PEOPLE).values()):
        from petro_pipeline.simulation.export import write_quarter

        progress.say(f"Simulating the city's {quarter}.")
        disk.remove(folder)
        with disk.whole(folder) as draft:
            write_quarter(study.simulation, quarter, study.timezone, draft)
    sections = {name: SECTIONS[name](path=str(folder / file)) for name, file in FILES.items()}
    paths = {name: {"path": str(folder / file)} for name, file in PEOPLE.items() if supplies(study, name)}
    if "layers" in paths:
        sections["layers"] = [layer.model_copy(update=paths["layers"]) for layer in study.layers]
    if "districts" in paths and study.districts:
        sections["districts"] = study.districts.model_copy(update=paths["districts"])
    return study.model_copy(update=sections)

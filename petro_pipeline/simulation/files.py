"""Where a simulated study's raw files lie. They hold raw vehicle ids, so they stay out of the lake."""

from pathlib import Path

from petro_pipeline.runtime import disk, machine, progress
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import SECTIONS, Study

FILES = {
    "stations": "stations.csv",
    "sessions": "sessions.csv",
    "traces": "traces.parquet",
    "pois": "pois.csv",
}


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
    if not all((folder / name).exists() for name in FILES.values()):
        from petro_pipeline.simulation.export import write_quarter

        progress.say(f"Simulating the city's {quarter}.")
        disk.remove(folder)
        with disk.whole(folder) as draft:
            write_quarter(study.simulation, quarter, study.timezone, draft)
    sections = {name: SECTIONS[name](path=str(folder / file)) for name, file in FILES.items()}
    return study.model_copy(update=sections)

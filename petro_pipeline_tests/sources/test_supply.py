import pytest

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.drafting.sections import write_draft


def read(project, *rows):
    project.write("supply.csv", "\n".join(["name,lon,lat,spare_kw", *rows]))
    project.describe("supply")
    return project.read("supply", "substation", "spare_kw")


def test_rows_with_one_name_are_one_substation_and_an_overloaded_one_has_nothing(project):
    rows = ["Mill Road,4.1,52.1,90", "mill road ,4.2,52.1,80", ",4.3,52.1,-20", ",4.4,52.1,0", ",4.4,52.1,0"]
    assert read(project, *rows) == [("Mill Road", 80), ("Mill Road", 80), ("#3", 0), ("#4", 0)]
    assert "'Mill Road', differ in spare_kw" in project.check().said


@pytest.mark.parametrize(
    ("row", "why"), [("B,4.2,52.1,", "bad_value"), ("B,4.2,52.1,tbc", "bad_value"), ("B,,,5", "bad_position")]
)
def test_a_limit_that_cannot_be_read_is_never_dropped(project, row, why):
    with pytest.raises(PetroError, match=f"supply.csv, line 3 .{why}"):
        read(project, "A,4.1,52.1,90", row)


def test_codes_that_differ_only_in_their_marks_are_different_substations(project):
    assert read(project, "TX 1-11,4.1,52.1,90", "TX 11-1,4.2,52.1,80") == [("TX 1-11", 90), ("TX 11-1", 80)]


@pytest.mark.parametrize(("heading", "kw"), [("Headroom (MW)", 1500), ("Headroom MVA", 1500), ("Headroom kVA", 1.5)])
def test_init_drafts_it_and_its_heading_gives_the_unit(project, heading, kw):
    project.write("grid.csv", f"Longitude,Latitude,{heading}\n4.3,52.1,1.5\n4.4,52.2,1.5\n")
    write_draft(project.folder, project.file)
    project.edit("study.toml", 'timezone = "?"', 'timezone = "UTC"')
    assert project.read("supply", "spare_kw") == [(kw,), (kw,)]

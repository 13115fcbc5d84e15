import threading
from unittest import mock

from petro_pipeline.cli.output import progress_bars
from petro_pipeline.runtime import progress
from petro_pipeline.sources.quality.coverage import covered_quarters


def test_a_log_has_the_time_left_and_each_steps_own_time(tmp_path, capsys):
    with mock.patch("time.monotonic") as clock, progress_bars(tmp_path):
        told = progress.listener()
        for clock.return_value, call, *given in [
            (100, told.began, "holdout"),
            (109, told.tick, "holdout", 9, 40),
            (110, told.tick, "holdout", 10, 40),
            (110, told.count, "folds", 0, 30),
            (119, told.count, "folds", 3, 30),
            (120, told.tick, "holdout", 20, 40),
            (180, told.count, "folds", 30, 30),
            (180, told.tick, "holdout", 80, 40),
            (190, told.ended, "holdout", 90),
            (199, told.finished, "holdout", "2023-Q3", 5),
            (199, told.began, "verdict"),
            (200, told.tick, "verdict", 1, 2),
            (200, told.ended, "verdict", 1),
            (209, told.finished, "unchanged", "2023-Q3", 0),
        ]:
            call(*given)
    assert capsys.readouterr().err.strip().split("\n") == [
        "holdout",
        "holdout: 10 s so far, about 30 s left",
        "holdout: 20 s so far, about 80 s left (folds: 3 of 30)",
        "holdout: 80 s so far, longer than was expected",
        "holdout took 90 s",
        "verdict",
    ]


def test_a_step_that_counts_nothing_still_ticks():
    told, ticked = mock.Mock(), threading.Event()
    told.tick.side_effect = lambda *_: ticked.set()
    with progress.listening(told), progress.step("report", 30):
        assert ticked.wait(60)
    name, so_far, expected = told.tick.call_args.args
    assert (name, expected) == ("report", 30) and 1 <= so_far <= told.ended.call_args.args[1]


def test_the_first_parse_of_the_files_is_a_step_that_counts_them(project):
    project.with_sessions(["A,2023-07-05 10:00,2023-07-05 11:00,10"])
    project.write("sessions-2.csv", "station_id,start,end,energy_kwh\nB,2023-07-06 10:00,2023-07-06 11:00,10\n")
    project.edit("study.toml", "sessions.csv", "sessions*.csv")
    with progress.listening(told := mock.Mock()):
        covered_quarters(project.study)
    counts = [mock.call.count("files of [sessions]", done, 2) for done in range(3)]
    assert told.mock_calls == [mock.call.began("reading the files"), *counts, mock.call.ended(mock.ANY, mock.ANY)]

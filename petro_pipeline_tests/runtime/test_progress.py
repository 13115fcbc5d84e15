from unittest import mock

from petro_pipeline.cli.output import progress_bars
from petro_pipeline.runtime import progress


def test_a_log_has_the_time_left_and_each_steps_own_time(tmp_path, capsys):
    with mock.patch("time.monotonic") as clock, progress_bars(tmp_path):
        told = progress.listener()
        for clock.return_value, call, *given in [
            (100, told.count, "holdout", 0, 0),
            (104, told.count, "folds", 0, 30),
            (109, told.count, "folds", 1, 30),
            (116, told.count, "folds", 2, 30),
            (164, told.count, "folds", 20, 30),
            (190, told.finished, "holdout", "2023-Q3"),
            (190, told.count, "verdict", 0, 0),
            (191, told.finished, "verdict", "2023-Q3"),
            (199, told.finished, "unchanged", "2023-Q3"),
        ]:
            call(*given)
    assert capsys.readouterr().err.split("\n")[:5] == [
        "holdout",
        "folds: 2 of 30, about 3 min left",
        "folds: 20 of 30, about 30 s left",
        "holdout took 90 s",
        "verdict",
    ]

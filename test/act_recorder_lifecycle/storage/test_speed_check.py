import os
import time

import pytest

from act_dataset.finding import DataError
from act_recorder_lifecycle.storage.speed_check import SpeedCheck
from isolation import wait_for


def refusal(check, folder):
    try:
        check.require(folder)
    except DataError as error:
        return str(error)
    return ""


def test_a_slow_disk_is_refused_with_its_speed_until_it_is_fast(tmp_path, monkeypatch):
    check = SpeedCheck(2.1e6)
    with monkeypatch.context() as slow:
        slow.setattr(os, "fdatasync", lambda _: time.sleep(0.7))
        assert "takes over 1.0 s to write 2 MB, need 2 MB/s" in refusal(check, tmp_path)
        measured = wait_for(lambda: refusal(check, tmp_path).partition(" writes ")[2], "the measurement")
    assert 0 < float(measured.partition(" MB/s, need 2 MB/s")[0]) < 1.5
    wait_for(lambda: not refusal(check, tmp_path), "the check to pass")
    assert not list(tmp_path.iterdir())


def test_a_test_write_that_fails_names_its_cause(tmp_path):
    with pytest.raises(DataError, match="No such file"):
        SpeedCheck(2.1e6).require(tmp_path / "gone")

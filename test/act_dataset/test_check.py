import os
import subprocess
import sys

import h5py
import numpy as np
import pytest

from act_dataset.cli import main
from act_dataset.finding import Finding
from episodes_model import LAYOUT, write_episode


def check(capsys, *paths):
    return main(["check", *map(str, paths)]), capsys.readouterr().out.splitlines()


def edit(change):
    def damage(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return damage


def claim_a_billion_samples(file):
    for column in (*LAYOUT.columns, *LAYOUT.images):
        file[column.path].resize(10**9, axis=0)


def widen_action(file):
    file["action"] = file.pop("action")[:].astype("float64")


def make_fifo(path):
    path.unlink()
    os.mkfifo(path)


def test_a_data_root_of_good_takes_passes_whatever_was_rejected(folder, capsys):
    write_episode(folder)
    rejected = write_episode(folder, finding=Finding("interrupted", "")).path
    write_episode(folder, 75)
    assert check(capsys, folder.path.parent) == (
        0,
        [
            f"ok    {folder.path}/episode_0.hdf5: 60 samples",
            f"ok    {folder.path}/episode_1.hdf5: 75 samples",
            "2 passed, 0 failed",
        ],
    )
    assert check(capsys, rejected) == (
        1,
        [f"FAIL  {rejected}: not_saved (rejected: interrupted)", "0 passed, 1 failed"],
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b""), "the file is empty"),
        (lambda path: path.write_text("notes"), "not an HDF5 file"),
        (lambda path: os.truncate(path, 100_000), "truncated"),
        (lambda path: path.rename(path.with_suffix(".partial.hdf5")), "partial_file"),
        (make_fifo, "not a regular file"),
        (edit(lambda file: file["observations/qpos"].resize(59, axis=0)), "/observations/qpos is float32 (59, 8)"),
        (edit(widen_action), "/action is float64 (60, 8), need float32"),
        (edit(lambda file: file.pop("debug/qp/success")), "no dataset /debug/qp/success"),
        (edit(lambda file: file["action"].__setitem__((5, 1), np.nan)), "not_finite (action[1] is nan)"),
        (edit(claim_a_billion_samples), "1000000000 samples cannot fit"),
        (edit(lambda file: file.attrs.pop("sim")), "no root attribute sim"),
        (edit(lambda file: file.attrs.modify("format_version", 2)), "upgrade act-data"),
        (edit(lambda file: file.attrs.modify("color_order", "\x1b[2JBGR")), r"color_order is \x1b[2JBGR, need RGB"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_the_rest_are_still_checked(folder, capsys, damage, cause):
    bad = write_episode(folder).path
    write_episode(folder)
    damage(bad)
    status, lines = check(capsys, folder.path)
    assert (status, lines[2]) == (1, "1 passed, 1 failed")
    assert lines[0].startswith(f"FAIL  {folder.path}/episode_0.")
    assert cause in lines[0]


def test_nothing_to_check_is_a_failure(tmp_path, capsys):
    status, lines = check(capsys, tmp_path, tmp_path / "typo")
    assert status == 1
    assert "no_episodes" in lines[0]
    assert "no such file or folder" in lines[1]


def test_the_command_starts_without_numpy_and_checks_without_ros(folder):
    code = (
        "import sys; from act_dataset.cli import main; assert 'numpy' not in sys.modules\n"
        "status = main(['check', sys.argv[1]]); assert not {'rclpy', 'pydantic'} & set(sys.modules); sys.exit(status)"
    )
    subprocess.run([sys.executable, "-c", code, write_episode(folder).path], check=True, timeout=60)

"""The parts of training with OpenPI that need no openpi. test/consumers/test_openpi.py runs the rest."""

import json

import numpy as np
import pytest

from act_dataset.cli.main import main as act_data
from act_dataset.finding import DataError
from act_dataset.training.openpi.__main__ import main
from act_dataset.training.openpi.card import CARD_NAME, make_card, read_card
from act_dataset.training.openpi.exported import norm_stats, read_export
from episode_layouts import cr5_motion, write_cr5


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cr5")
    state = cr5_motion(20)
    state[:, 5] = (170 + np.arange(20) + 180) % 360 - 180
    write_cr5(folder / "takes" / "episode_0.hdf5", 20, state=state, action=state, prompt="pick the block")
    assert act_data(["export", str(folder / "takes"), "--out", str(folder / "export"), "--format", "v2.1"]) == 0
    return read_export(folder / "export")


def test_statistics_are_of_steps_from_the_state_even_across_the_seam(export):
    stats = norm_stats(export, horizon=3)
    assert (stats["actions"].q01[5], stats["actions"].q99[5]) == pytest.approx((0, 2), abs=1e-3)
    assert -180 <= stats["state"].q01[5] < stats["state"].q99[5] <= 180
    assert [(each.q01[6], each.q99[6]) for each in stats.values()] == [(0, 1000)] * 2


def test_a_checkpoint_trained_on_another_observation_is_not_served(export, tmp_path):
    card, path = make_card(export, "pi05", 30), tmp_path / "assets" / "cr5" / CARD_NAME
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(card))
    assert read_card(tmp_path)["prompts"] == ["pick the block"]
    path.write_text(json.dumps(card | {"gripper_open": 1}))
    with pytest.raises(DataError, match="trained with gripper_open 1, but this version has 1000"):
        read_card(tmp_path)


def test_the_wrong_folder_is_named_with_the_remedy(tmp_path, capsys):
    assert main(["train", str(tmp_path)]) == 1
    assert "not a finished LeRobot export" in capsys.readouterr().err
    (tmp_path / "meta").mkdir()
    (tmp_path / "meta" / "info.json").write_text('{"codebase_version": "v3.0"}')
    assert main(["train", str(tmp_path)]) == 1
    assert "v3.0, which OpenPI cannot read; make one with `act-data export --format v2.1`" in capsys.readouterr().err
    assert main(["serve", str(tmp_path)]) == 1
    assert "give one step's folder" in capsys.readouterr().err

"""Files as format version 1 wrote them. They are never regenerated: every later release must open them whole."""

import lzma
from pathlib import Path

import pytest

from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode


@pytest.mark.parametrize(
    ("robot", "count", "digest", "last_shade"),
    [("rm75", 67, "8e9c36366c7ac61e", 70), ("cr5", 66, "1fd5af61ce644c8a", 72)],
)
def test_a_version_1_file_opens_whole_and_passes(tmp_path, robot, count, digest, last_shade):
    path = tmp_path / "episode_0.hdf5"
    path.write_bytes(lzma.decompress(Path(__file__).with_name("format_1").joinpath(f"{robot}.hdf5.xz").read_bytes()))
    assert check_file(path, deep=True).findings == ()
    with open_episode(path) as episode:
        # Marks find their take by this digest, so it must not change either.
        assert (episode.robot.name, episode.count, episode.motion_digest) == (robot, count, digest)
        assert all((episode.image(camera, -1) == last_shade).all() for camera in episode.cameras)

import h5py
import numpy as np
import pytest

from act_dataset.finding import DataError
from act_dataset.reader import open_episode
from act_dataset.robots import CR5
from episode_layouts import SIZE, WRITERS, cr5_motion, numbered, red, write_aloha, write_cr5

every_layout = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


@every_layout
def test_a_red_frame_is_red(tmp_path, write):
    with open_episode(write(tmp_path / "episode_0.hdf5", 3, image=red)) as episode:
        for camera in episode.cameras:
            image = episode.image(camera, -1)
            assert (image.dtype, image.flags.c_contiguous, image.flags.writeable) == (np.uint8, True, True)
            np.testing.assert_allclose(image, red(0, 0).astype(int), atol=2)


@every_layout
def test_every_layout_gives_the_same_view_of_an_episode(tmp_path, write):
    with open_episode(write(tmp_path / "episode_0.hdf5", 9, prompt=np.bytes_("摘番茄".encode()))) as episode:
        assert episode.state.shape == episode.action.shape == (9, episode.robot.width)
        assert (episode.state.dtype, episode.prompt, episode.simulated) == (np.float32, "摘番茄", False)
        assert set(episode.robot.cameras) <= set(episode.cameras)
        for number, camera in enumerate(episode.cameras):
            assert episode.image_size(camera) == SIZE
            np.testing.assert_allclose(episode.image(camera, 7), numbered(number, 7).astype(int), atol=2)
        if episode.robot.name == "aloha":
            assert (episode.times_s, episode.fps) == (None, 50)
        else:
            np.testing.assert_allclose(episode.times_s, np.arange(9) / episode.fps, atol=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
def test_rx_flipping_at_the_seam_reads_as_180_whichever_side_it_starts_on(tmp_path, sign):
    state = cr5_motion(9)
    state[:, 3] *= sign
    with open_episode(write_cr5(tmp_path / "episode_0.hdf5", 9, state=state)) as episode:
        np.testing.assert_allclose([episode.state[:, 3], episode.action[:, 3]], 180, atol=0.03)


def test_any_wrapped_motion_is_recovered_at_once_or_sample_by_sample():
    random = np.random.default_rng(0)
    for _ in range(20):
        true = np.cumsum(random.uniform(-170, 170, (30, 7)), axis=0) + np.array([0, 0, 0, 180, 0, 0, 0])
        wrapped = true.copy()
        wrapped[:, 3:6] = (true[:, 3:6] + 180) % 360 - 180
        np.testing.assert_allclose(CR5.continuous(wrapped), true, atol=1e-3)
        previous = None
        for sample in wrapped:
            previous = CR5.continuous(sample, previous)
        np.testing.assert_allclose(previous, true[-1], atol=1e-3)


@pytest.mark.parametrize("count", [10**9, 900_000])
@pytest.mark.parametrize("write", [write_cr5, write_aloha])
def test_a_header_that_claims_more_than_the_file_holds_is_refused_unread(tmp_path, write, count):
    with h5py.File(path := write(tmp_path / "episode_0.hdf5", 3), "r+") as file:
        names = []
        file.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
        for name in names:
            old = file.pop(name)
            file.create_dataset(name, (count, *old.shape[1:]), old.dtype, compression="gzip")
    with pytest.raises(DataError, match="cannot fit"), open_episode(path):
        pass


def test_the_callers_own_error_is_not_blamed_on_the_file(tmp_path):
    with pytest.raises(OSError, match="No space"), open_episode(write_cr5(tmp_path / "episode_0.hdf5", 3)):
        raise OSError("No space left on device")

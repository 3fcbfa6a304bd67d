"""Which rates a camera's settings allow."""

import pytest

from act_camera_lifecycle import driver
from act_camera_lifecycle.settings import CameraSettings


@pytest.mark.parametrize(
    ("more", "rates"),
    [({}, (60, 30)), ({"fps": 90}, (90,)), ({"exposure_us": 17_000}, (30,)), ({"min_fps": 50}, (60,))],
)
def test_the_rates_suit_the_exposure_and_the_lowest_rate(more, rates):
    assert CameraSettings(serial="1", model="x", **more).fps_choices == rates


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"exposure_us": 40_000}, "longer than a frame's 33333"),
        ({"exposure_us": 20_000, "min_fps": 50}, "longer than a frame's 16667"),
        ({"min_fps": 70}, "fps is at most 60, below min_fps 70"),
        ({"gain": 10}, "set exposure_us too"),
    ],
)
def test_settings_that_no_camera_can_meet_are_refused(more, message):
    with pytest.raises(ValueError, match=message):
        CameraSettings(serial="1", model="x", **more)


def test_a_driver_that_does_not_choose_its_rate_is_given_30(monkeypatch):
    monkeypatch.setattr(driver, "OwnCamera", lambda settings: settings.fps, raising=False)
    assert driver.make_driver(CameraSettings(driver=f"{driver.__name__}:OwnCamera", serial="1", model="x")) == 30

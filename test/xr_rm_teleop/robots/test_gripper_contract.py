"""What the control cycle relies on in every gripper driver."""

import time

import pytest

from driven_arm import EMULATED, MOCKS, ready_arm
from isolation import wait_for
from xr_rm_teleop.control.gripper import GripperWorker
from xr_rm_teleop.robots.devices import AnalogGripper, GripperError


def wait_for_fingers(rig, opening):
    fingers = rig.controller or rig.gripper
    wait_for(lambda: fingers.opening == pytest.approx(opening, abs=0.002), f"an opening of {opening}")


@pytest.mark.parametrize("kind", [*MOCKS, *EMULATED])
def test_the_first_move_sets_the_gripper_up_and_0_is_closed_and_1_open(kind):
    with ready_arm(kind) as rig:
        assert isinstance(rig.gripper, AnalogGripper) == rig.settings.description.measures_gripper
        assert not rig.controller.register_writes() if rig.controller else rig.gripper.opening is None
        for opening in (1.0, 0.0):
            rig.gripper.move(opening)
            wait_for_fingers(rig, opening)


@pytest.mark.parametrize("kind", [*MOCKS, "realman 3", "dobot"])
def test_model_none_gives_no_gripper(kind):
    with ready_arm(kind, gripper={"model": "none"}) as rig:
        assert rig.gripper is None


@pytest.mark.parametrize("kind", ["mock cr5", "dobot"])
def test_an_analog_gripper_measures_any_opening_and_measuring_does_not_set_it_up(kind):
    with ready_arm(kind) as rig:
        assert [rig.gripper.measure(), rig.gripper.measure()] == [None, None]
        assert not (rig.controller and rig.controller.register_writes())
        rig.gripper.move(0.9)
        wait_for_fingers(rig, 0.9)
        wait_for(lambda: rig.gripper.measure().value == 0.9, "the measurement")
        asked_ns = time.monotonic_ns()
        assert asked_ns <= rig.gripper.measure().measured_ns <= time.monotonic_ns()


@pytest.mark.parametrize("kind", EMULATED)
def test_after_a_failure_the_gripper_works_again_without_a_set_up_that_would_drop_its_load(kind):
    with ready_arm(kind) as rig:
        rig.gripper.move(1.0)
        rig.controller.inject(modbus_fails=True)
        with pytest.raises(GripperError):
            rig.gripper.move(0.0)
        rig.controller.clear()
        rig.gripper.move(0.0)
        writes = rig.controller.register_writes()
        assert writes.count((0x0100, [1])) == 1 and writes[-1] == (0x0103, [0])
        rig.arm.close()
        with pytest.raises(GripperError, match="not connected"):
            rig.gripper.move(1.0)


@pytest.mark.parametrize("kind", ["realman 4", "dobot"])
def test_a_command_that_is_acknowledged_but_moves_nothing_fails_and_trigger_sets_the_gripper_up_again(
    kind, monkeypatch
):
    def work_until(condition, what):
        wait_for(lambda: worker.work(0) or condition(), what)

    with ready_arm(kind) as rig:
        said = []
        worker = GripperWorker(rig.gripper, said.append)
        worker.toggle()
        work_until(lambda: worker.status.state == 1 == rig.controller.opening, "an open gripper")
        rig.controller.inject(gripper_unresponsive=True)
        time.sleep(0.05)
        with monkeypatch.context() as patch:
            patch.setattr("xr_rm_teleop.robots.dh_gripper._START_WITHIN_S", 0.1)
            worker.toggle()
            work_until(lambda: worker.status.failed, "the failure")
        assert (worker.status.state, worker.status.failure_count) == (1, 1) and "stayed at 1000" in said[-1]
        rig.controller.clear()
        time.sleep(0.05)
        worker.toggle()
        work_until(lambda: rig.controller.opening == 0, "the fingers to close")
        assert not worker.status.failed and rig.controller.register_writes().count((0x0100, [1])) == 2

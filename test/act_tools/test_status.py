"""`act status` beside publishers that stand for a rig's processes. test/integration has it on a whole rig."""

import subprocess
import time

from act_lifecycle_msgs.msg import ActControlSample
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from act_lifecycle.interfaces import qos
from act_lifecycle.management.diagnostics import SUMMARY
from commands import ACT
from isolation import wait_for


def test_it_says_when_there_is_no_rig(ros_domain):
    shown = subprocess.run([*ACT, "status"], capture_output=True, text=True, timeout=60)
    assert shown.returncode == 2
    assert f"no rig answers in ROS domain {ros_domain}" in shown.stderr


def test_it_finds_an_arm_of_a_robot_that_it_has_never_heard_of(peer):
    samples = peer.node.create_publisher(ActControlSample, "/xr_rm/left_six_axis/act_control_sample", qos.SAMPLES)
    diagnostics = peer.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
    with subprocess.Popen([*ACT, "status"], stdout=subprocess.PIPE, text=True) as status:
        while status.poll() is None:
            samples.publish(ActControlSample(arm="left_six_axis", control_monotonic_ns=time.monotonic_ns()))
            diagnostics.publish(DiagnosticArray(status=[DiagnosticStatus(name=SUMMARY, message="available")]))
            time.sleep(0.02)
        assert status.stdout.read().startswith("left_six_axis  holding")
        assert status.returncode == 0


def test_a_manager_that_is_found_well_after_the_arm_is_not_taken_for_absent(peer):
    samples = peer.node.create_publisher(ActControlSample, "/xr_rm/right_rm75/act_control_sample", qos.SAMPLES)
    fault = DiagnosticArray(status=[DiagnosticStatus(name=SUMMARY, level=DiagnosticStatus.ERROR, message="no camera")])
    with subprocess.Popen([*ACT, "status"], stdout=subprocess.PIPE, text=True) as status:
        wait_for(samples.get_subscription_count, "act status to listen")
        found_at_s, diagnostics = time.monotonic() + 1.5, None
        while status.poll() is None:
            samples.publish(ActControlSample(arm="right_rm75"))
            if time.monotonic() > found_at_s:
                diagnostics = diagnostics or peer.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
                diagnostics.publish(fault)
            time.sleep(0.02)
        assert (status.returncode, "UNAVAILABLE: no camera" in status.stdout.read()) == (1, True)

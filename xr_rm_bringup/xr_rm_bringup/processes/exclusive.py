"""What a rig cannot share with another on this computer, and what to tell whoever starts the second one.

Each function returns {claim: refusal} for `Process.claims`. Two rigs conflict if they have an equal claim.
"""

from act_camera_lifecycle.settings import colour_prefix
from act_lifecycle.dds import current_domain, parse_domain
from act_lifecycle.interfaces.names import relative
from act_tools.monitor.settings import MonitorSettings
from xr_rm_bringup.configuration.load import Rig
from xr_rm_sim.settings import SimSettings
from xr_rm_teleop.input.pico.settings import BridgeSettings
from xr_rm_teleop.settings import ReceiverSettings, TeleopSettings


def simulator_claims(sim: SimSettings) -> dict[str, str]:
    return {f"simulator {sim.socket}": f"another rig's simulator uses {sim.socket}; change or remove sim.socket"}


def receiver_claims(receiver: ReceiverSettings) -> dict[str, str]:
    return _udp_port(receiver.port, "give this rig its own with input.port, --udp-port or udp_port:=")


def bridge_claims(bridge: BridgeSettings) -> dict[str, str]:
    return {
        f"headset {bridge.service_port}": (
            f"another rig already reads the headset (PC service port {bridge.service_port}), and one hand would move "
            "both arms; stop that rig, or set bridge.enabled to false for this one"
        )
    }


def arm_claims(arm: TeleopSettings, namespace: str) -> dict[str, str]:
    claims = _topic(namespace, arm.sample_topic)
    if arm.real_driver:
        link, key = f"{arm.address}:{arm.port}", f"arms.{arm.side}"
        claims[f"arm {link}"] = f"another rig already drives the arm at {link}; stop that rig, or change {key}.address"
        if local_port := arm.real_driver.local_udp_port:
            claims |= _udp_port(local_port(arm), f"give this arm its own with {key}.feedback_port")
    return claims


def recording_claims(rig: Rig) -> dict[str, str]:
    recorder, namespace = rig.recorder, rig.options.namespace
    # A recorder in another domain waits for the folder's lock instead.
    claims = {
        f"folder {_domain()} {recorder.task_folder.resolve()}": (
            f"another rig already records into {recorder.task_folder}; "
            "give this rig its own recorder.task_name, --data-root or data_root:="
        )
    }
    prefixes = (colour_prefix(name, camera.topic_prefix) for name, camera in rig.cameras.items())
    for topic in (recorder.sample_topic, recorder.status_topic, recorder.command_topic, *prefixes):
        claims |= _topic(namespace, topic)
    return claims


def monitor_claims(monitor: MonitorSettings) -> dict[str, str]:
    return {f"TCP {monitor.port}": f"another rig's monitor uses port {monitor.port}; change monitor.port"}


def _udp_port(port: int, remedy: str) -> dict[str, str]:
    """On any address: a rig that listens on 0.0.0.0 would get the packets that are meant for 127.0.0.1."""
    return {f"UDP {port}": f"another rig already uses UDP port {port}; {remedy}"}


def _topic(namespace: str, name: str) -> dict[str, str]:
    """A rig with no namespace could otherwise name /rig_a/recorder/command in its settings."""
    topic = f"{namespace}/{relative(name)}"
    return {
        f"topic {_domain()} {topic}": (
            f"another rig already uses the topic {topic}; take that rig's namespace out of the topic names in the "
            "settings, or choose another namespace"
        )
    }


def _domain() -> int:
    return parse_domain(current_domain())

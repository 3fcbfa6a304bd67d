"""The one list of a rig's processes, for `act up` and the launch file alike.

Run as a module, it reads options as JSON and prints the list as JSON. The launch file does that
with the nodes' interpreter, since its own may lack our dependencies.
"""

import dataclasses
import json
import sys
from pathlib import Path

import yaml
from pydantic_core import to_json

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.names import POLICY_NODE, RECEIVER_NODE, RECORDER_NODE
from act_lifecycle.namespace import namespace_arguments
from act_lifecycle.settings import Settings, flatten
from act_tools.monitor.server import require_port
from act_tools.monitor.settings import Plan
from act_tools.visualization.planning import make_plan
from xr_rm_bringup.configuration.load import Rig, load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes import exclusive
from xr_rm_bringup.processes.process import REFUSED_STATUS, Process
from xr_rm_bringup.processes.version import software_version


def rig_processes(rig: Rig, run_folder: Path) -> list[Process]:
    """The processes in start order. Writes the files that they read into `run_folder`."""
    namespace = rig.options.namespace
    in_namespace = namespace_arguments(namespace)

    def module(name: str, *arguments: str) -> list[str]:
        return [sys.executable, "-m", name, *arguments]

    def parameters(**nodes: Settings) -> list[str]:
        files = [_write_parameters(run_folder, namespace, name, settings) for name, settings in nodes.items()]
        return [*in_namespace, "--ros-args", *(word for file in files for word in ("--params-file", str(file)))]

    processes = []
    if rig.sim:
        sim_file = run_folder / "sim.json"
        sim_file.write_text(rig.sim.model_dump_json(), encoding="utf-8")
        command = module("xr_rm_sim.server", "--settings", str(sim_file))
        processes.append(Process("simulator", command, "stop_rig", 2, exclusive.simulator_claims(rig.sim)))

    command = module("xr_rm_teleop.nodes.udp_controller_receiver", *parameters(**{RECEIVER_NODE: rig.input}))
    processes.append(Process(RECEIVER_NODE, command, "stop_rig", 1, exclusive.receiver_claims(rig.input)))

    if rig.bridge:
        name = "xrobotoolkit_to_udp_bridge"
        command = module(f"xr_rm_teleop.nodes.{name}", *parameters(**{name: rig.bridge}))
        processes.append(Process(name, command, "respawn", 0, exclusive.bridge_claims(rig.bridge)))

    for side, arm in rig.arms.items():
        name = f"{side}_arm_teleop"
        command = module(
            "xr_rm_teleop.nodes.single_arm_velocity_teleop", *parameters(**{name: arm}), "-r", f"__node:={name}"
        )
        processes.append(Process(name, command, "stay_down", 0, exclusive.arm_claims(arm, namespace)))

    if rig.options.record_act:
        components = [f"{name}=act_camera_lifecycle.node:CameraNode" for name in rig.cameras]
        components.append(f"{RECORDER_NODE}=act_recorder_lifecycle.node:RecorderNode")
        components.append(f"{POLICY_NODE}=act_policy_lifecycle.inference.node:PolicyNode")
        components += ["--remember", str(run_folder)]
        command = module(
            "act_lifecycle.container", *components, *parameters(**rig.cameras, **{RECORDER_NODE: _with_provenance(rig)})
        )
        processes.append(Process("container", command, "respawn", 1, exclusive.recording_claims(rig)))
        command = module("act_lifecycle.management.manager", *parameters(lifecycle_manager=rig.manager))
        processes.append(Process("lifecycle_manager", command, "respawn", 0))

    if rig.monitor:
        require_port(rig.monitor)
        plan = Plan(
            monitor=rig.monitor,
            recorder=RECORDER_NODE,
            status_topic=rig.recorder.status_topic,
            sample_topic=rig.recorder.sample_topic,
            topic_prefixes={name: camera.topic_prefix for name, camera in rig.cameras.items()},
        )
        plan_file = run_folder / "monitor.json"
        plan_file.write_text(plan.model_dump_json(), encoding="utf-8")
        command = module("act_tools.monitor.node", str(plan_file), *in_namespace)
        processes.append(Process("monitor", command, "respawn", 2, exclusive.monitor_claims(rig.monitor)))

    if rig.visualization.enabled:
        plan_file = run_folder / "visualization.json"
        plan_file.write_text(json.dumps(make_plan(rig.visualization, rig.arms, rig.transforms)), encoding="utf-8")
        command = module("act_tools.visualization.node", str(plan_file), *in_namespace)
        processes.append(Process("visualization", command, "do_without", 0))
    return processes


def _with_provenance(rig: Rig) -> Settings:
    sections = {"arms": rig.arms, "input": rig.input, "bridge": rig.bridge, "sim": rig.sim}
    configuration = to_json({"rig": rig.options.rig, **sections}).decode()
    return rig.recorder.model_copy(update={"rig_configuration": configuration, "software_version": software_version()})


class _QuotingDumper(yaml.SafeDumper):
    """ROS reads any unquoted text that looks like a number or a flag as one."""


_QuotingDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def _write_parameters(run_folder: Path, namespace: str, node: str, settings: Settings) -> Path:
    full_name = f"{namespace}/{node}" if namespace else node
    document = {full_name: {"ros__parameters": dict(flatten(settings.model_dump(mode="json")))}}
    path = run_folder / f"{node}.yaml"
    path.write_text(yaml.dump(document, Dumper=_QuotingDumper, allow_unicode=True), encoding="utf-8")
    return path


def main() -> None:
    run_folder, given = Path(sys.argv[1]), json.loads(sys.argv[2])
    paths = {key: Path(given[key]) for key in ("config", "data_root") if given.get(key)}
    try:
        processes = rig_processes(load_rig(RigOptions(**{**given, **paths}), run_folder), run_folder)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(REFUSED_STATUS)
    print(json.dumps([dataclasses.asdict(process) for process in processes]))


if __name__ == "__main__":
    main()

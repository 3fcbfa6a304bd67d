"""`act label`: sets the operator and the scene, from the next episode on."""

from collections.abc import Mapping

from act_lifecycle.interfaces.names import RECORDER_NODE
from act_tools.remote.connection import connect

LABELS = ("operator", "scene")


def label(changes: Mapping[str, str]) -> int:
    with connect("label") as rig:
        recorder = rig.find(RECORDER_NODE)
        if changes:
            rig.set_parameters(recorder, changes)
        for name, text in rig.get_parameters(recorder, LABELS).items():
            print(f"{name}: {text}")
    return 0

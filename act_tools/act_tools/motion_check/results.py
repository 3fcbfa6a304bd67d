"""The file of results. It is made to be shared, so it holds no address and no path."""

import dataclasses
import json
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.control_sample import ControlSample
from act_tools.motion_check.findings import Step, conclude
from act_tools.motion_check.moves import SPEED_M_S, TRAVEL_M, direction_name

FORMAT = 1
# A fault's text is the only place for either. A path may hold spaces, so the rest of its clause goes too.
_PRIVATE = re.compile(r"\d{1,3}(\.\d{1,3}){3}(:\d+)?|(?<!\w)~?/[^;]*")


def write_results(path: Path, sample: ControlSample, steps: Sequence[Step], ended: str) -> None:
    """`ended` says why the check ended early, or is empty. An earlier file stays whole until this one is."""
    findings = conclude(steps)
    document = {
        "format": FORMAT,
        "date": date.today().isoformat(),
        "arm": sample.arm,
        "simulated": sample.simulated,
        "control_period_s": sample.control_period_s,
        "travel_m": TRAVEL_M,
        "speed_m_s": SPEED_M_S,
        "ended_early": _public(ended),
        "findings": findings.lines,
        "settings": findings.settings,
        "steps": [_step(step) for step in steps],
    }
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_text(json.dumps(document) + "\n", encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        raise Refusal(f"{path}: cannot be written ({error.strerror}); run this in a folder that can be") from None


def _step(step: Step) -> dict[str, Any]:
    return dataclasses.asdict(step) | {"direction": direction_name(step.direction), "ended": _public(step.ended)}


def _public(text: str) -> str:
    return _PRIVATE.sub("[removed]", text)

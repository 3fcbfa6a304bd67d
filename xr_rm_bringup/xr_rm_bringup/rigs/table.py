"""The rig table. To add a rig, make its folder beside this file and add one line here."""

import pkgutil

from act_lifecycle.errors import Refusal
from xr_rm_bringup.rigs.description import RigDescription

RIGS = {
    "rm75": "xr_rm_bringup.rigs.rm75.description:RIG",
    "cr5": "xr_rm_bringup.rigs.cr5.description:RIG",
}
DEFAULT_RIG = "rm75"


def find_rig(name: str) -> RigDescription:
    if name not in RIGS:
        raise Refusal(f"rig is {name!r}; use {' or '.join(RIGS)}")
    description: RigDescription = pkgutil.resolve_name(RIGS[name])
    return description

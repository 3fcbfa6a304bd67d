"""`act` and `act-data` as colcon installs them: each moves to the nodes' Python, unless it only prints its help."""

import sys

from act_lifecycle.environment.interpreter import exec_module, nodes_python
from act_lifecycle.errors import Refusal


def act() -> int:
    from xr_rm_bringup.cli import main

    return main(in_ros_python=True)


def act_data() -> int:
    """Takes the place of act_dataset's own script, which knows nothing of ROS: this package comes first on PATH."""
    if {"-h", "--help"} & set(sys.argv[1:]):
        from act_dataset.cli.main import main

        return main()
    try:
        exec_module(nodes_python(), "act_dataset.cli")
    except Refusal as refusal:
        print(f"act-data: {refusal}", file=sys.stderr)
        return 2

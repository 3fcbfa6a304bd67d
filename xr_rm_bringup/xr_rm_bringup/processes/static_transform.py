"""Replaces this process with tf2_ros's static_transform_publisher, on loopback like the rest of the rig.

`ros2 run` would stay on as its parent, and does not pass a SIGINT on.
"""

import os
import shutil
import sys

from act_lifecycle.dds import use_loopback

PUBLISHER = "static_transform_publisher"


def main() -> None:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    program = shutil.which(PUBLISHER, path=os.pathsep.join(f"{prefix}/lib/tf2_ros" for prefix in prefixes))
    if not program:
        sys.exit("the camera's transform is not published: tf2_ros is not installed; install it and source ROS's setup")
    use_loopback()
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()

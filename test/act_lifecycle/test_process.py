import signal
import subprocess
import sys

# Modules are cleared after Python has put the default signal handlers back.
SLOW_TO_EXIT = """
import os, time
from act_lifecycle.process import ros_process

class Slow:
    def __del__(self, write=os.write, sleep=time.sleep):
        write(1, b"exiting\\n")
        sleep(0.5)

slow = Slow()
with ros_process():
    pass
"""


def test_a_sigint_that_meets_a_process_already_exiting_leaves_its_status_clean(ros_domain):
    with subprocess.Popen([sys.executable, "-c", SLOW_TO_EXIT], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"exiting\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0

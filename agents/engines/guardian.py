"""A script that leads an engine's process group and kills the group when its input ends.

The input ends however the parent ends, so not even a killed parent leaves an engine behind.
"""

import os
import signal
import sys

if __name__ == "__main__" and sys.platform != "win32":
    sys.stdin.buffer.readline()
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)

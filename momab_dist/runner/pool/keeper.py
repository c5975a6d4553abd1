"""The program that holds an embedded Ray node, and removes every trace of it when its stdin closes.

It is a process of its own so that the cleaning up happens however the driver ends, SIGKILL included, and so
that Ray starts from fresh settings, whatever the driver has imported. It prints the node's address.
"""

import ctypes
import os
import resource
import select
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_OPEN_FILES = 65536  # the usual 1,024 runs out on a machine with many cores
_LONGEST_TEMP_PATH = 60  # the folder holds Unix sockets, whose whole paths end at 103 bytes


def keep(cores: int, head: str | None = None) -> None:
    """Run a node in a process group of its own until stdin closes or the node fails."""
    # Slurm and systemd signal every process of a job. Ray must outlive the driver, which has rows to save.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that we can wait for grandchildren
    parent = None if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_PATH else "/tmp"
    with tempfile.TemporaryDirectory(prefix="momab-ray-", dir=parent) as folder:
        ended, alive = os.pipe()
        group = os.fork()
        if group == 0:
            _serve(cores, folder, head)
        os.setpgid(group, group)
        os.close(alive)
        select.select([sys.stdin, ended], [], [])
        os.killpg(group, signal.SIGKILL)
        with suppress(ChildProcessError):
            while True:
                os.waitpid(-group, 0)


def _serve(cores: int, folder: str, head: str | None) -> None:
    try:
        os.setpgid(0, 0)
        keeper = os.getppid()
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS allows less than it says
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
        from momab_dist.runner.pool.internals import start_node

        node = start_node(cores, folder, head)
        with suppress(BrokenPipeError):  # the driver has left already
            print(node.gcs_address, flush=True)
        while node.remaining_processes_alive() and os.getppid() == keeper:
            time.sleep(0.2)
    except BaseException:
        traceback.print_exc()
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    keep(int(sys.argv[1]), *sys.argv[2:])

"""This machine: how many cores may be used, and the environment variables for an embedded Ray."""

import math
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from momab_dist.runner.pool.actor import ONE_THREAD


def usable_cores() -> int:
    """The least of the CPU affinity, the cgroup's quota and Slurm's allocation."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([visible, *cgroup_quotas(Path("/")), *_slurm_allocation()])


def cgroup_quotas(root: Path) -> Iterator[int]:
    """The CPU quotas, rounded up to cores, of this process's control groups and of those above them."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2
            mount, files = "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            words = " ".join(_read(root / mount / folder / name) for name in files).split()
            if len(words) == 2 and words[0].isdigit():  # no limit is "max" or -1
                yield math.ceil(int(words[0]) / int(words[1]))


def _slurm_allocation() -> list[int]:
    counts = [os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")]
    return [int(count) for count in counts if count.isdigit() and int(count) > 0]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def private_environment() -> dict[str, str]:
    """This process's environment and import path, with our Ray settings in place of the user's."""
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("RAY_")},
        **ONE_THREAD,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, what selects loopback on any system
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        # An overloaded or suspended machine is slow, not dead. The keeper notices a real death.
        "RAY_health_check_failure_threshold": "1000000",
        "RAY_worker_register_timeout_seconds": "600",
        "RAY_ENABLE_AUTO_CONNECT": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    }


@contextmanager
def changed_environment() -> Iterator[None]:
    """Undo the block's changes to the environment, without ever emptying it under Ray's threads."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - os.environ.items())

"""Every use of Ray's private API. The bound on Ray's version and the tests of its effects guard this file."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch

import ray
from ray._private import auto_init_hook, ray_constants, services, utils, worker
from ray._private.authentication_test_utils import reset_auth_token_state
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray.job_config import JobConfig

from momab_dist.runner.pool.machine import changed_environment

_raylet: Any = import_module("ray._raylet")  # its stub lists only the public names

_OBJECT_STORE_BYTES = 512 * 2**20  # taken only as it is used; more than this goes to disk

_SYSTEM_CONFIG = {
    "enable_metrics_collection": False,
    "enable_open_telemetry": False,
    "task_events_report_interval_ms": 0,
    "memory_monitor_refresh_ms": 0,  # it would kill our actors when other people fill a shared machine
    "local_fs_capacity_threshold": 1.0,
    "process_group_cleanup_enabled": False,  # workers stay in the process group that the keeper kills
    "worker_niceness": 0,
    "prestart_worker_first_driver": False,  # joining would wait for them, deaf to Ctrl-C
}

# The two agents serve metrics and runtime environments. We use neither, and they would double the start-up.
# The raylet insists on a living process for each, and waits for the ports that they announce.
_STAND_IN = 'sh -c "exec sleep 2147483647"'
_AGENT_PORTS = {
    _raylet.METRICS_AGENT_PORT_NAME: -1,
    _raylet.METRICS_EXPORT_PORT_NAME: -1,
    _raylet.DASHBOARD_AGENT_LISTEN_PORT_NAME: -1,
    _raylet.RUNTIME_ENV_AGENT_PORT_NAME: 1,  # must be positive, and is never dialled
}


def start_node(cores: int, folder: str, head: str | None) -> Node:
    """Start a raylet, and the control store unless joining a `head`. Nothing else of Ray runs."""
    _require_privacy()
    logging.getLogger("ray").setLevel(logging.ERROR)  # its advice, as on a small /dev/shm, is for other uses
    start_process = services.start_ray_process

    def without_agents(command: list[str], *args: Any, **kwargs: Any) -> Any:
        if command[0] == services.RAYLET_EXECUTABLE:
            flags = dict(word.split("=", 1) for word in command if "=" in word)
            for name, port in _AGENT_PORTS.items():
                _raylet.persist_port(flags["--session_dir"], flags["--node_id"], name, port)
            command = [re.sub(r"^(--\w+_agent_command=).*", rf"\1{_STAND_IN}", word) for word in command]
        return start_process(command, *args, **kwargs)

    settings = RayParams(
        gcs_address=head,
        num_cpus=cores,
        num_gpus=0,
        resources={"TPU": 0},  # looking for TPUs asks a cloud metadata address
        object_store_memory=_OBJECT_STORE_BYTES,
        memory=_OBJECT_STORE_BYTES,  # nothing reserves any, and Ray's own estimate fails on a full machine
        temp_dir=folder,
        raylet_socket_name=f"{folder}/raylet",
        plasma_store_socket_name=f"{folder}/store",
        include_dashboard=False,
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
        _system_config=None if head else dict[str, Any](_SYSTEM_CONFIG),
    )
    with (
        # Even with no dashboard, the API server asks cloud metadata addresses about the machine.
        patch.object(services, "start_api_server", return_value=(None, None)),
        patch.object(services, "start_ray_process", without_agents),
    ):
        return Node(settings, head=head is None, shutdown_at_exit=False, spawn_reaper=True)


@contextmanager
def private_driver(environment: dict[str, str]) -> Iterator[None]:
    """Make this process fit to join an embedded Ray, though Ray read its settings when it was imported."""
    with ExitStack() as stack:
        stack.callback(reset_auth_token_state)
        stack.enter_context(changed_environment())
        for name in [name for name in os.environ if name.startswith("RAY_")]:
            del os.environ[name]
        os.environ.update({name: value for name, value in environment.items() if name.startswith("RAY_")})
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        reset_auth_token_state()
        _require_privacy()
        yield


class _JobConfig(JobConfig):
    def _serialize(self) -> str:
        # Ray puts the working directory on the workers' import path, and fails if its name is not UTF-8.
        paths: list[str] = self._py_driver_sys_path
        paths[:] = [path for path in paths if not re.search("[\ud800-\udfff]", path)]
        return super()._serialize()


@contextmanager
def connection(address: str) -> Iterator[None]:
    """Be a driver of a running Ray, which gets no say in this process's signals or output."""
    with (
        patch.object(auto_init_hook, "enable_auto_connect", False),
        patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        patch.object(utils, "set_sigterm_handler"),
        patch.object(worker, "print_to_stdstream"),  # it would report each dead actor on stdout
    ):
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, job_config=_JobConfig())
            yield
        finally:
            ray.shutdown()


def resolve(address: str) -> str:
    """The `host:port` that Ray would dial for `host:port` or `auto`."""
    return str(services.canonicalize_bootstrap_address(address))


def _require_privacy() -> None:
    if (
        ray_constants.ENABLE_RAY_CLUSTER
        or _raylet.get_authentication_mode() != _raylet.AuthenticationMode.TOKEN
    ):
        raise RuntimeError("Refusing to start a Ray that would listen beyond loopback, or need no token.")

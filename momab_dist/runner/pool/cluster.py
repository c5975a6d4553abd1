"""Attaching to a Ray cluster that is already running."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import ray
from ray.exceptions import AuthenticationError

from momab_dist.errors import InputError
from momab_dist.runner.pool import internals
from momab_dist.runner.signals import Interrupts


@contextmanager
def attached(address: str, interrupts: Interrupts) -> Iterator[None]:
    """Connect this process to the cluster for the block, unless the user has done so."""
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address != "auto" and _resolve(address) != current:
            raise InputError(
                f"This process is already connected to the Ray at {current}, not {address!r}. "
                "Leave out the address to use that one, or call ray.shutdown() first."
            )
        yield
        return
    with ExitStack() as stack:
        with interrupts.allowed():
            head = _resolve(address)
            _require_listener(head)
            try:
                stack.enter_context(internals.connection(head))
            except AuthenticationError as error:
                raise InputError(
                    f"The Ray at {head} needs its token, in RAY_AUTH_TOKEN or in ~/.ray/auth_token. "
                    "Set RAY_AUTH_MODE=disabled only for a cluster that was started that way."
                ) from error
            except (ConnectionError, RuntimeError) as error:
                raise InputError(
                    f"Could not join the Ray at {head}: {error.__cause__ or error}\n"
                    "Run this on one of the cluster's machines, with its versions of Python and Ray."
                ) from error
        yield


def _resolve(address: str) -> str:
    # Ray takes "local" or an empty address as an order to start a Ray of its own, open to the network.
    if address == "auto" and not _is_address(named := os.environ.get("RAY_ADDRESS") or "auto"):
        raise InputError(
            f"The address `auto` means RAY_ADDRESS, which is {named!r} and not a head's HOST:PORT. "
            "Unset that, give HOST:PORT as the address, or leave out the address to run on this machine."
        )
    if not _is_address(address):
        raise InputError(
            f"The address must be `auto` or the head's HOST:PORT, such as 10.0.0.5:6379, not {address!r}. "
            "Leave it out to run on this machine."
        )
    try:
        return internals.resolve(address)
    except (ConnectionError, ValueError) as error:
        raise InputError(
            f"Found no Ray cluster at {address!r}. Start one, or leave out the address."
        ) from error


def _is_address(address: str) -> bool:
    host, _, port = address.rpartition(":")
    return address == "auto" or (
        bool(host) and "/" not in host and port.isdecimal() and 0 < int(port) < 2**16
    )


def _require_listener(head: str) -> None:
    """Fail now if nothing listens, where Ray would keep trying for minutes."""
    host, _, port = head.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"No Ray answers at {head!r} ({error}). Is the cluster up?") from error

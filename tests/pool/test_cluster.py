"""Attaching to a cluster, here several nodes on loopback."""

import shutil
import socket
from pathlib import Path

import pytest
import ray

import momab_dist
from momab_dist.errors import InputError
from momab_dist.runner.pool import internals, open_pool, remote
from momab_dist.runner.pool.remote import CrashCounter
from tests.pool.jobs import Steps, sort_out
from tests.pool.loopback import Cluster
from tests.pool.processes import eventually


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A head without cores, and this process set up to join it."""
    monkeypatch.chdir(tmp_path)  # Ray puts the driver's folder on the workers' import path
    with Cluster(head_cores=0) as cluster, internals.private_driver(cluster.environment):
        yield cluster


def actor_states():
    return sorted(
        actor["State"] for actor in ray._private.state.actors().values() if actor["State"] != "DEAD"
    )


def test_demand_shows_until_nodes_join_and_idle_actors_are_let_go(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "IDLE_SECONDS", 0.3)
    stages = []

    def tick(status):
        if not stages and actor_states() == ["PENDING_CREATION"] * 3:
            stages.append(status.workers)
            cluster.add(1)
        elif stages == [0] and status.workers == 1:
            stages.append(status.workers)
            cluster.add(2)
        elif stages == [0, 1] and len(list(tmp_path.glob("*.here"))) == 3 and actor_states() == ["ALIVE"]:
            (tmp_path / "go").touch()

    meet = ("meet", tmp_path, 3)
    monkeypatch.setenv("RAY_ADDRESS", cluster.address)
    with open_pool(Steps(), address="auto", tick=tick) as pool:
        done, _ = sort_out(pool.run([(meet, ("wait_for", tmp_path / "go")), (meet, 1), (meet, 2)]))
    assert len({result[0] for result in done.values()}) == 3
    assert not ray.is_initialized()


def test_a_ray_that_the_user_started_is_used_and_left_up(cluster, tmp_path):
    cluster.add(2)
    with internals.connection(cluster.address):
        with open_pool(Steps(), workers=1) as pool:
            assert len(sort_out(pool.run((n,) for n in range(50)))[0]) == 50
            assert actor_states() == ["ALIVE"]
        eventually(lambda: ray.available_resources().get("CPU") == 2)
        assert ray.get(ray.remote(lambda: 5).remote()) == 5
        with pytest.raises(InputError, match="already connected"), open_pool(Steps(), address="127.0.0.1:1"):
            pass


def test_a_worker_with_another_version_is_refused(cluster, tmp_path):
    copy = tmp_path / "site" / "momab_dist"
    shutil.copytree(Path(momab_dist.__file__).parent, copy)
    with (copy / "pareto.py").open("a") as file:
        file.write("EDITED = True\n")
    cluster.add(PYTHONPATH=str(copy.parent))
    message = rf"A worker on {socket.gethostname()} .* it has momab-dist .* but the driver has momab-dist"
    with open_pool(Steps(), address=cluster.address) as pool, pytest.raises(InputError, match=message):
        list(pool.run([(1,)]))

    (copy / "__init__.py").write_text("__version__ = '0.0.1'\n")
    shutil.rmtree(copy / "sweep")
    with (
        open_pool(Steps(), address=cluster.address) as pool,
        pytest.raises(InputError, match=r"it has momab-dist 0\.0\.1"),
    ):
        list(pool.run([(1,)]))


@pytest.mark.parametrize("address", ["local", "", "127.0.0.1", "127.0.0.1:99999", "ray://127.0.0.1:10001"])
def test_a_malformed_address_starts_nothing(address, monkeypatch):
    monkeypatch.setattr(ray, "init", lambda *args, **kwargs: pytest.fail("Ray was started"))
    with pytest.raises(InputError, match="HOST:PORT"), open_pool(Steps(), address=address):
        pass


@pytest.mark.parametrize("named", ["local", "127.0.0.1", "ray://127.0.0.1:10001", "http://127.0.0.1:8265"])
def test_auto_with_a_malformed_ray_address_starts_nothing(named, monkeypatch):
    monkeypatch.setattr(ray, "init", lambda *args, **kwargs: pytest.fail("Ray was started"))
    monkeypatch.setenv("RAY_ADDRESS", named)
    with (
        pytest.raises(InputError, match=f"RAY_ADDRESS, which is {named!r}"),
        open_pool(Steps(), address="auto"),
    ):
        pass


def test_an_address_where_nothing_listens_is_refused(cluster):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(InputError, match="No Ray answers"), open_pool(Steps(), address=address):
            pass


@pytest.mark.slow
def test_losing_node_after_node_fails_no_task(cluster, tmp_path):
    """A lost node takes with it both the running actor and all those that were queued for its core."""
    nodes = [cluster.add()]

    def tick(status):
        if len(list(tmp_path.glob("*.here"))) < len(nodes):
            return
        if len(nodes) > CrashCounter().retry_limit():
            (tmp_path / "go").touch()
            return
        nodes[-1].stop()
        eventually(lambda: sum(node["Alive"] for node in ray.nodes()) == 1)
        nodes.append(cluster.add())

    unlucky = (("linger", tmp_path),)
    with open_pool(Steps(), address=cluster.address, tick=tick) as pool:
        done, failed = sort_out(pool.run([unlucky, *((n,) for n in range(40))]))
    assert (len(done), failed) == (41, {})

"""cluster.yaml, checked offline."""

import json
import os
import subprocess
import sys

import boto3
import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.autoscaler.tags import NODE_KIND_HEAD, NODE_KIND_WORKER, TAG_RAY_CLUSTER_NAME, TAG_RAY_NODE_KIND

from tests.pool.command import CHECKOUT
from tests.store.s3 import s3_url  # noqa: F401


@pytest.fixture(scope="module")
def config():
    """The file with Ray's defaults filled in, as `ray up` would see it."""
    return prepare_config(yaml.safe_load((CHECKOUT / "cluster.yaml").read_text()))


def test_it_fits_the_schema(config):
    validate_config(config)
    with pytest.raises(Exception, match="max_wrokers"):
        validate_config(config | {"max_wrokers": 1})


def test_spot_workers_scale_from_none_and_the_head_is_on_demand(config):
    types = dict(config["available_node_types"])
    assert "InstanceMarketOptions" not in types.pop(config["head_node_type"])["node_config"]
    [worker] = types.values()
    assert worker["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert worker["min_workers"] == 0 < worker["max_workers"]


def test_it_needs_a_token_and_opens_no_port(config):
    assert config["auth_mode"] == "token"
    assert "security_group" not in config["provider"]
    text = str(config)
    assert "SecurityGroupIds" not in text
    assert "0.0.0.0" not in text
    assert "--include-dashboard=false" in text


@pytest.mark.parametrize("role", ["head", "worker"])
def test_every_node_installs_this_checkout(config, role):
    commands = " ".join(config[f"{role}_setup_commands"])
    assert "-e ~/momab-dist" in commands
    assert "http" not in commands
    assert config["file_mounts"]["~/momab-dist/momab_dist"] == "./momab_dist"
    assert [name for name in config["file_mounts"].values() if not (CHECKOUT / name).exists()] == []


def test_every_install_is_pinned(config):
    installs = [command for command in config["head_setup_commands"] if "pip install" in command]
    assert any("boto3" in command for command in installs)
    assert all("-c ~/momab-dist/constraints.txt" in command for command in installs)


@pytest.mark.usefixtures("s3_url")  # its server also plays EC2
def test_the_head_needs_no_right_to_ssm_to_start_workers(config, tmp_path):
    ec2 = boto3.resource("ec2", config["provider"]["region"])
    own, other = (image.id for image in ec2.images.limit(2))

    def launch(image, cluster, kind):
        tags = [{"Key": TAG_RAY_CLUSTER_NAME, "Value": cluster}, {"Key": TAG_RAY_NODE_KIND, "Value": kind}]
        tagged = [{"ResourceType": "instance", "Tags": tags}]
        return ec2.create_instances(ImageId=image, MinCount=1, MaxCount=1, TagSpecifications=tagged)[0]

    launch(other, "another", NODE_KIND_HEAD)
    launch(other, config["cluster_name"], NODE_KIND_WORKER)
    launch(other, config["cluster_name"], NODE_KIND_HEAD).terminate()
    launch(own, config["cluster_name"], NODE_KIND_HEAD)

    # `ray up` may skip either list of commands, so both must name the image.
    [command] = set(config["head_setup_commands"]) & set(config["head_start_ray_commands"])
    assert command == config["head_start_ray_commands"][0]
    (tmp_path / "venv").symlink_to(sys.prefix)
    copy = tmp_path / "ray_bootstrap_config.yaml"
    copy.write_text(json.dumps(config))
    for _ in range(2):
        subprocess.run(["bash", "-c", f"({command})"], env=os.environ | {"HOME": str(tmp_path)}, check=True)
        rewritten = yaml.safe_load(copy.read_text())
        validate_config(rewritten)
        assert {kind["node_config"]["ImageId"] for kind in rewritten["available_node_types"].values()} == {
            own
        }

"""A Ray cluster of several nodes on this machine, each as private as the embedded Ray."""

from momab_dist.runner.pool.embedded import Node
from momab_dist.runner.pool.machine import private_environment

QUICK_TO_NOTICE_A_LOSS = {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "100",
    "RAY_health_check_failure_threshold": "5",
}


class Cluster:
    def __init__(self, head_cores):
        self.environment = private_environment() | QUICK_TO_NOTICE_A_LOSS
        self.nodes = [Node(head_cores, self.environment)]

    def __enter__(self):
        self.address = self.nodes[0].address()
        return self

    def __exit__(self, *error):
        for node in self.nodes:
            node.stop()

    def add(self, cores=1, **environment):
        """`stop()` on the new node kills all of its processes at once, as the loss of a machine would."""
        node = Node(cores, self.environment | environment, self.address)
        self.nodes.append(node)
        node.address()
        return node

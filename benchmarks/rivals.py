"""The simulators that momab-dist is timed beside. Each gives its nanoseconds per round, or None.

With `--beside PROGRAM`, a benchmark also times a simulator of your own. Called as `PROGRAM POLICY K D T RUNS`
on the means of `timing.scattered_means`, it prints its nanoseconds per round first.
"""

import argparse
import subprocess
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from benchmarks import plain_loops
from benchmarks.timing import figure, scattered_means, seconds

Rival = Callable[[str, int, int, int], float | None]
"""A function of the policy, K, D and T."""
_ROUNDS = 400_000


def plain_loop(policy: str, K: int, D: int, T: int) -> float:
    loop, runs = partial(getattr(plain_loops, policy), scattered_means(K, D)), max(1, _ROUNDS // T // 2)
    loop(1)
    return seconds(lambda: [loop(T) for _ in range(runs)]) * 1e9 / (T * runs)


def pymab(policy: str, K: int, D: int, T: int) -> float | None:
    if policy != "ucb" or not find_spec("pymab"):
        return None
    from pymab import BanditEnvironment, Experiment, ExperimentConfig
    from pymab.distributions import BernoulliReward
    from pymab.policies import UCBPolicy

    experiment = Experiment(
        environment=BanditEnvironment(means=scattered_means(K, D)[:, 0], reward_model=BernoulliReward()),
        policies={"ucb": UCBPolicy(n_arms=K)},
        config=ExperimentConfig(horizon=T, n_replicates=1, seed=0, backend="rust"),
    )
    return seconds(experiment.run, repeats=2) * 1e9 / T


def program(path: str, policy: str, K: int, D: int, T: int) -> float:
    command = [path, policy, str(K), str(D), str(T), str(_ROUNDS // T)]
    return min(float(subprocess.check_output(command).split()[0]) for _ in range(3))


def from_command_line() -> dict[str, Rival]:
    """The user's own simulator, if one was named."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="PROGRAM")
    path = parser.parse_args().beside
    return {"yours": partial(program, path)} if path else {}


def beside(theirs: float | None, ours: float) -> str:
    return f"{figure(theirs)} ({figure(theirs / ours)}×)" if theirs else ""

"""The adversary `reactive`, against a plain reading of its rounds."""

import numpy as np
import pytest

from momab_dist import InputError, replay, simulate

FACTORS = np.array([[0.1, 0.9, 0.4], [1.0, 0.2, 0.6], [0.7, 0.0, 0.3]])
MEANS = np.array([[1.0, 0.5], [0.8, 0.9], [0.6, 0.7]])
SURE = {"name": "stochastic", "means": MEANS.tolist(), "noise": "gaussian", "sigma": 0}


def plain_rewards(arms, follows, factors):
    """Every arm's rewards in each round."""
    pulls, chosen, rounds = [0, 0, 0], None, []
    for arm in arms:
        rounds.append(MEANS if chosen is None else MEANS * factors[chosen][:, None])
        pulls[arm] += 1
        if follows == "last" or chosen is None or pulls[arm] > pulls[chosen]:
            chosen = arm
    return np.array(rounds)


@pytest.mark.parametrize("follows", ["most", "last"])
@pytest.mark.parametrize("algorithm", ["uniform", "pareto_ucb"])
@pytest.mark.parametrize(("given", "table"), [(FACTORS.tolist(), FACTORS), (0.25, 1 - 0.75 * np.eye(3))])
def test_it_scales_every_arm_by_the_chosen_row(follows, algorithm, given, table):
    adversary = {"name": "reactive", "follows": follows, "factors": given}
    for _, row in simulate(algorithm, SURE, adversary, T=300, replicates=3).iterrows():
        rounds = replay(row)
        rewards = plain_rewards(rounds.arm, follows, table)
        np.testing.assert_allclose(rounds[["true_0", "true_1"]], rewards[np.arange(300), rounds.arm])
        np.testing.assert_allclose(np.stack(row.arm_totals).reshape(3, 2), rewards.sum(axis=0))


def test_a_table_of_another_size_is_refused():
    with pytest.raises(InputError, match="K = 3"):
        simulate("ucb", SURE, {"name": "reactive", "factors": [[1, 0], [0, 1]]}, T=10, replicates=1)

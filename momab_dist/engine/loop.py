"""The round loop. It plays 32 runs at once, and reaches the components through hooks.

Only what somebody reads is drawn round by round: one objective of the pulled arm if that is all the
policy is shown, else all of them, and any other arm that the adversary reveals. `ledger.py` adds the
rest in bulk, from the same distribution.
"""

import numpy as np

from momab_dist.components.adversary import draw_revealed
from momab_dist.components.policy import Run
from momab_dist.lanes import Lanes, add_at, kernel, spread
from momab_dist.lanes.slots import at

BAD_ARM, BAD_ATTACK, BAD_REWARD = 1, 2, 3


class Loop:
    def play(self, run: Run) -> None:
        """Play up to round `run.t`, or stop early with `run.fault` and `run.faulty` set."""
        for t in range(run.round + 1, run.t + 1):
            now, run.round = at(run, t, 0), t
            if run.watched:
                now.prepare_round()
            opening = t <= run.opening
            arm = spread((t - 1) % run.K) if opening else now.choose()
            valid = (arm >= 0) & (arm < run.K) & (np.floor(arm) == arm)
            if not np.all(valid):
                run.fault, run.faulty, run.culprit = BAD_ARM, ~valid, arm
                return
            if run.narrow:
                add_at(run.pulls, arm, 1.0)
                reward = _pull_one(now, arm)
            else:
                reward = now.pull_all(arm)
                if run.fault:
                    return
                add_at(run.pulls, arm, 1.0)
            run.arm = arm
            if not opening:
                now.learn_one(arm, reward)
                now.learn_all(arm, run.reward)
            now.trace()
            if t == run.next_stop:
                now.settle()


class Wide:
    """The parts of a round in which every objective is drawn."""

    def prepare_round(self, run: Run) -> None:
        run.revealed, run.all_revealed = 0, False
        if run.reveals_all:
            for k in range(run.K):
                draw_revealed(run, spread(k), True)
            run.all_revealed = True
        run.before()

    def pull_all(self, run: Run, arm: Lanes) -> Lanes:
        """Set `run.reward[d]` for a policy of vectors, or return the reward for one of numbers."""
        run.draw(run.reward_rng, arm)
        for slot in range(run.revealed):
            _book_revealed(run, run.revealed_arm[slot], run.revealed_where[slot] > 0, arm)
        alpha = run.after(arm, run.true)
        if run.attacked:
            _attack(run, arm, alpha)
        for d in range(run.D):
            add_at(run.earned, (arm, d), run.true[d])
        if run.reads_all:
            _show_all(run, arm)
            return spread(0.0)
        reward = run.lowered[0]
        for d in range(1, run.D):
            reward = np.where(run.objective == d, run.lowered[d], reward)
        return _show_one(run, arm, reward)


@kernel
def _pull_one(run: Run, arm: Lanes) -> Lanes:
    if not run.draws:
        return spread(0.0)
    run.true_one = true = run.one(arm)
    if run.transforms:
        add_at(run.earned_one, arm, true)
    return _show_one(run, arm, true)


@kernel
def _book_revealed(run: Run, other: Lanes, revealed: Lanes, arm: Lanes) -> None:
    """A revealed reward is the pull's if that arm was pulled, and else goes to the arm's total."""
    pulled, passed = revealed & (other == arm), revealed & (other != arm)
    add_at(run.passed, other, passed)
    for d in range(run.D):
        reward = run.rewards[other, d]
        run.true[d] = np.where(pulled, reward, run.true[d])
        if not run.noiseless:
            add_at(run.totals, (other, d), np.where(passed, reward, 0.0))
        broken = revealed & ~(abs(reward) < np.inf)
        if run.edited and np.any(broken):
            run.fault, run.faulty, run.culprit = BAD_REWARD, broken, reward


@kernel
def _attack(run: Run, arm: Lanes, alpha: Lanes) -> None:
    alpha = np.where((arm == run.target) | (run.pulls[run.target] == 0), 0.0, alpha)
    valid = (alpha >= 0) & (alpha < np.inf)
    if not np.all(valid):
        run.fault, run.faulty, run.culprit = BAD_ATTACK, ~valid, alpha
    alpha = min(alpha, max(0.0, run.budget - run.spent))
    cost = spread(0.0)
    for d in range(run.D):
        taken = min(alpha, max(0.0, run.true[d] - run.low[d])) if run.bounded else alpha
        run.lowered[d] = run.true[d] - taken
        add_at(run.shown, (arm, d), run.lowered[d])
        cost = max(taken, cost)
    run.cost = cost
    if np.any(cost > 0):
        run.spent += cost
        add_at(run.arm_costs, arm, cost)


@kernel
def _show_one(run: Run, arm: Lanes, reward: Lanes) -> Lanes:
    if run.scales:
        reward = (reward - run.objective_low) / run.objective_width
    if run.clips:
        run.clipped += (reward < 0) | (reward > 1)
        reward = max(0.0, min(1.0, reward))
    run.reward_one = reward
    add_at(run.sums_one, arm, reward)
    if run.keeps_squares:
        add_at(run.squares_one, arm, reward * reward)
    return reward


@kernel
def _show_all(run: Run, arm: Lanes) -> None:
    outside = spread(0.0)
    for d in range(run.D):
        reward = (run.lowered[d] - run.low[d]) / run.width[d] if run.scales else run.lowered[d]
        if run.clips:
            outside = np.where((reward < 0) | (reward > 1), 1.0, outside)
            reward = max(0.0, min(1.0, reward))
        run.reward[d] = reward
        if run.transforms:
            add_at(run.sums, (arm, d), reward)
        if run.keeps_squares:
            add_at(run.squares, (arm, d), reward * reward)
    run.clipped += outside

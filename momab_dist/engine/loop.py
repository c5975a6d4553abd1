"""The round loop. It plays a block's runs at once, and reaches the policy and the adversary through hooks."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from momab_dist.components.arrays import LARGEST
from momab_dist.components.base import State
from momab_dist.components.player import Run
from momab_dist.engine.accounts import Accounts
from momab_dist.engine.answers import FrontOfAverages, Stopping
from momab_dist.engine.attack import AttackRules
from momab_dist.engine.dynamic_regret import DynamicRegret
from momab_dist.engine.environment import Environment
from momab_dist.engine.features import BlockFeatures
from momab_dist.engine.memory import Part, SharedInt, Size
from momab_dist.engine.policy_view import PolicyView
from momab_dist.engine.record import Record
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.seeds import Seeds
from momab_dist.lanes import Lanes, Mask, add_at, broadcast
from momab_dist.lanes.jit.compiler import address, call, hook
from momab_dist.lanes.jit.frames import Frame, FrameType, Hook, at
from momab_dist.lanes.types import LANES
from momab_dist.lanes.views import ViewType

BAD_ARM, BAD_ATTACK, BAD_REWARD, BAD_CORRUPTION = 1, 2, 3, 4

_VECTOR = ViewType(1, writable=False)
HOOKS = {
    # The policy's and the adversary's methods. `learn` takes a number or a vector.
    "start": (),
    "choose": (),
    "learn_one": (LANES, LANES),
    "learn": (LANES, _VECTOR),
    "should_stop": (),
    "answer": (ViewType(1),),
    "before": (),
    "after": (LANES, _VECTOR),
    "before_attack": (),
    "after_attack": (LANES, _VECTOR),
    "corrupt": (LANES, ViewType(1)),
    # The engine's own steps, which are compiled apart and only if the cell needs them.
    "draw_contexts": (),
    "start_round": (LANES,),
    "pull_all_objectives": (LANES,),
    "update_totals": (),
    "front_of_averages": (ViewType(1),),
    # Whatever looks on or keeps a score at the end of each round.
    "observers": (),
}
"""What the loop can call, with the types of the arguments. A hook that is not connected does nothing."""


class BlockState(Part):
    """A block's memory: the loop's own, the parts and the record. The loop's kernels call it `run`."""

    is_run = True

    round = SharedInt()
    """The last round that was begun."""
    next_update = SharedInt()
    """The next round that is a checkpoint or the end of a phase. If the policy identifies, every round is."""
    paused_round = SharedInt()
    """A round in which Python has work to do for such a policy, and then calls `end_round` itself."""
    has_started = SharedInt()
    """Whether the opening pulls are over, and the policy has been told so."""
    arm = State()
    """The arm that was pulled last."""

    fault = SharedInt()
    is_faulty = State()
    bad_value = State()
    """If a component has misbehaved: which of the BAD_ constants says how, in which runs, and with what."""

    def __init__(self, setup: ResolvedSetup, size: Size, seeds: Seeds, record: Record, noise: Frame) -> None:
        self.attack, self.accounts = AttackRules(setup, size), Accounts(setup, size)
        counts = self.accounts.values
        self.environment = Environment(setup, size, seeds, counts["pulls"], noise)
        self.dynamic_regret = DynamicRegret(setup, size)
        self.shown = self.attack.values["shown"] if setup.attack else counts["earned"]
        self.policy_view = PolicyView(setup, size, counts["pulls"], self.shown, counts["earned_one"])
        self.stopping = Stopping(setup, size)
        names = "environment", "policy_view", "attack", "accounts", "dynamic_regret", "stopping"
        self.parts = {name: getattr(self, name) for name in names}
        constants = {
            "T": int(setup.T),
            "opening_rounds": int(setup.opening_rounds),
            "draws_each_round": setup.dimension != -1,
            "adversary_active": setup.adversary_active,
            "edits_rewards": setup.edits,
            "has_own_answer": setup.policy.has_method("answer"),
            "can_stop": setup.can_stop,
            "record": record,
        }
        hooks = {name: Hook(arguments) for name, arguments in HOOKS.items()}
        super().__init__(size, constants | self.parts | hooks)
        self.connect("update_totals", _STEPS, "end_round" if setup.identifies else None)
        if setup.averages_answer:
            self.connect("front_of_averages", FrontOfAverages(size), "answer")
        if not setup.draws_one_objective or setup.burns_in:
            self.connect("pull_all_objectives", _STEPS)
        if setup.adversary_active:
            self.connect("start_round", _STEPS)
        self.features = BlockFeatures(setup, size, seeds) if setup.n_features else None
        if self.features and setup.has_contexts:
            self.connect("draw_contexts", self.features, "start_round")
            self.observe(hook(self.features, "add_pulled_means", self))
        if self.dynamic_regret["adds_each_round"]:
            self.observe(hook(_STEPS, "add_dynamic_regret", self))

    def connect(
        self,
        name: str,
        owner: Frame,
        method: str | None = None,
        run: Frame | None = None,
        returns: bool = False,
    ) -> None:
        """Have the hook `name` call `owner.method(run, ...)`, which `returns` lanes or nothing.

        By default the method has the hook's name, and `run` is this block's state.
        """
        self.rewire(name, hook(owner, method or name, run or self, *HOOKS[name], returns=returns))

    def observe(self, observer: Hook) -> None:
        """Have a hook without arguments called at the end of each round, after those that were
        added before.
        """
        if (earlier := self.values["observers"]).address:
            both = Frame(_Both, {"first": replace(earlier, run=earlier.run or self), "second": observer})
            observer = hook(both, "call", self)
        self.rewire("observers", observer)

    def call(self, step: str, t: int) -> None:
        """Run one of the kernels of `Steps` that take no arguments, as in round t."""
        call(_step(step, self.type), t, self)

    def stop(self, fault: int, where: Mask, value: Lanes) -> None:
        """A kernel: end the loop in this round, for a component has misbehaved."""
        self.fault, self.is_faulty, self.bad_value = fault, where, value


class _Both:
    first: Any
    second: Any

    def call(self, run: Run) -> None:
        self.first()
        self.second()


class Steps:
    """The loop's kernels. `run` is a `BlockState`, and `run.t` the round."""

    def play(self, run: Run) -> None:
        """Play up to round `run.t`, or to a fault, a full record or the last run's stop."""
        accounts, view = run.accounts, run.policy_view
        for t in range(run.round + 1, run.t + 1):
            now, run.round = at(run, t, 0), t
            now.draw_contexts()
            is_opening = t <= run.opening_rounds
            arm = broadcast((t - 1) % run.K) if is_opening else now.choose()
            is_valid = (arm >= 0) & (arm < run.K) & (np.floor(arm) == arm)
            if not np.all(is_valid):
                is_bad = ~is_valid & (run.stopping.has_ended == 0)
                if np.any(is_bad):
                    run.stop(BAD_ARM, is_bad, arm)
                    return
                arm = np.where(is_valid, arm, 0.0)
            if run.environment.draws_one_objective:
                view.arm_pulls = pulls = add_at(accounts.pulls, arm, 1.0)
                if run.draws_each_round:
                    self.pull_one_objective(run, arm, pulls)
            else:
                now.start_round(arm)
                now.pull_all_objectives(arm)
                if run.fault:
                    return
            run.arm = arm
            if not is_opening:
                now.learn_one(arm, view.reward_one)
                now.learn(arm, view.reward)
            now.observers()
            if t == run.next_update:
                now.update_totals()
                if run.record.is_full() or run.stopping.all_have_ended or run.stopping.needs_copy:
                    return

    def pull_one_objective(self, run: Run, arm: Lanes, pulls: Lanes) -> None:
        """The short way, for a policy of one objective with no adversary."""
        run.environment.reward_one = reward = run.environment.draw_one(arm, pulls)
        run.policy_view.arm_sum = add_at(run.accounts.earned_one, arm, reward)
        is_clipped = run.policy_view.show_one(arm, reward)
        if run.policy_view.clips:
            run.accounts.clipped += is_clipped

    def start_round(self, run: Run, arm: Lanes) -> None:
        """Let the adversary act before the pull.

        The policy has chosen already, but neither can see the other's move, so the order does not show. It
        lets the environment give a revealed arm the noise of its next pull in just the round of that pull.
        """
        environment = run.environment
        environment.start_round(run.t, arm)
        run.accounts.start_round()
        run.before()
        run.before_attack()
        for slot in range(environment.reveals if run.edits_rewards else 0):
            for d in range(run.D):
                reward = environment.rewards[environment.revealed_arm[slot], d]
                is_broken = (environment.revealed_where[slot] > 0) & ~(abs(reward) < np.inf)
                if np.any(is_broken):
                    run.stop(BAD_REWARD, is_broken, reward)

    def pull_all_objectives(self, run: Run, arm: Lanes) -> None:
        """Draw the pull's rewards, let the adversary react, and show the policy what is left."""
        environment, attack, accounts = run.environment, run.attack, run.accounts
        pulls = accounts.pulls[arm] + 1  # it is stored last: the adversary sees the counts before this pull
        environment.draw_all(arm, pulls)
        if run.edits_rewards:
            environment.apply_edits(arm)
        accounts.add_revealed(environment, arm)
        run.after(arm, environment.reward)
        shown = environment.reward
        if attack.is_active:
            if attack.is_corruption:
                self.corrupt_reward(run, arm)
            else:
                self.lower_reward(run, arm)
            accounts.add_cost(arm, attack.cost)
            shown = attack.attacked_reward
        accounts.pulls[arm] = run.policy_view.arm_pulls = pulls
        accounts.add_pull(arm, environment.reward)
        accounts.clipped += run.policy_view.show(arm, shown, environment.objective)

    def lower_reward(self, run: Run, arm: Lanes) -> None:
        reward = run.environment.reward
        alpha = run.attack.allowed(run.after_attack(arm, reward), arm, run.accounts.pulls)
        is_valid = (alpha >= 0) & (alpha < np.inf)
        if not np.all(is_valid):
            run.stop(BAD_ATTACK, ~is_valid, alpha)
        run.attack.apply(alpha, arm, reward, run.accounts.attack_cost)

    def corrupt_reward(self, run: Run, arm: Lanes) -> None:
        reward, shown = run.environment.reward, run.attack.attacked_reward
        for d in range(run.D):
            shown[d] = reward[d]
        run.corrupt(arm, shown)
        for d in range(run.D):
            if not np.all(abs(shown[d]) <= LARGEST):
                run.stop(BAD_CORRUPTION, ~(abs(shown[d]) <= LARGEST), shown[d])
        run.attack.apply_corruption(arm, reward, run.accounts.attack_cost)

    def add_dynamic_regret(self, run: Run) -> None:
        run.dynamic_regret.add_round(run.environment, run.accounts, run.arm)

    def update_totals(self, run: Run) -> None:
        """Bring the accounts up to this round, and go on to the next phase if this one is over."""
        environment, accounts = run.environment, run.accounts
        accounts.draw_unread(environment, run.t)
        if run.t == run.record.next_checkpoint():
            accounts.add_up(environment, run.t)
            run.dynamic_regret.add_up(accounts)
            run.front_of_averages(accounts.answer)
            run.record.add(accounts.lanes)
        if run.t == environment.ends[environment.phase] and run.t < run.T:
            run.dynamic_regret.end_phase(accounts)
            accounts.end_phase(environment, run.t, run.arm)
            environment.phase += 1
            environment.load_means()
            run.dynamic_regret.start_phase(environment)
        self.set_next_update(run)

    def end_round(self, run: Run) -> None:
        """Takes the place of `update_totals` for a policy that identifies, whose means never change."""
        if run.t == run.paused_round:
            return
        accounts, stopping, asked = run.accounts, run.stopping, broadcast(0.0)
        if run.has_started and run.can_stop:
            asked = run.should_stop()
        stops = (asked != 0) & (stopping.has_ended == 0)
        stopping.needs_copy = stopping.copies and np.any(asked != 0)
        is_checkpoint = run.t == run.record.next_checkpoint()
        if is_checkpoint:
            accounts.draw_unread(run.environment, run.t)
        if is_checkpoint or np.any(stops):
            accounts.add_up(run.environment, run.t)
            accounts.has_stopped = stops
            self.find_answer(run)
            stopping.keep(accounts, stops, run.t)
        if is_checkpoint:
            run.record.add(stopping.totals)
        if run.t == stopping.put_off_round and run.t < run.T:
            stopping.put_off()
        run.next_update = run.t + 1

    def find_answer(self, run: Run) -> None:
        chosen = run.accounts.answer
        for k in range(run.K):
            chosen[k] = 0.0
        if run.has_started and run.has_own_answer:
            run.answer(chosen)
        else:
            run.front_of_averages(chosen)
        for k in range(run.K):
            chosen[k] = chosen[k] != 0

    def skip(self, run: Run) -> None:
        """Like `play`, once all runs have stopped: the checkpoints repeat their last totals."""
        record = run.record
        while run.round < run.t and not record.is_full():
            run.round = min(run.t, record.next_checkpoint())
            if run.round == record.next_checkpoint():
                record.add(run.stopping.totals)

    def prepare(self, run: Run) -> None:
        """Get ready to play on, once Python has set `environment.objective`."""
        objective = run.environment.objective
        run.environment.set_objective(objective)
        run.policy_view.set_objective(objective)
        run.environment.load_means()
        if run.t == 0:
            run.dynamic_regret.start_phase(run.environment)
        self.set_next_update(run)

    def set_next_update(self, run: Run) -> None:
        run.next_update = min(run.environment.ends[run.environment.phase], run.record.next_checkpoint())
        if run.stopping.is_needed:
            run.next_update = run.t + 1


_STEPS = Frame(Steps, {})


@cache
def _step(name: str, block: FrameType) -> Hook:
    return Hook((), address(_STEPS.type, name, block, (), False), _STEPS)

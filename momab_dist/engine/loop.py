"""The round loop. It plays 32 runs at once, and reaches the policy and the adversary through hooks."""

import numpy as np

from momab_dist.components.base import State
from momab_dist.components.player import Run
from momab_dist.engine.accounts import Accounts
from momab_dist.engine.attack import AttackRules
from momab_dist.engine.environment import Environment
from momab_dist.engine.memory import Part, SharedInt
from momab_dist.engine.policy_view import PolicyView
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.seeds import Seeds
from momab_dist.lanes import Lanes, Mask, add_at, broadcast
from momab_dist.lanes.jit.compiler import call, hook
from momab_dist.lanes.jit.frames import Frame, Hook, at
from momab_dist.lanes.types import LANES
from momab_dist.lanes.views import ViewType

BAD_ARM, BAD_ATTACK, BAD_REWARD = 1, 2, 3

_VECTOR = ViewType(1, writable=False)
HOOKS = {
    # The policy's and the adversary's methods. `learn` takes a number or a vector.
    "start": (),
    "choose": (),
    "learn_one": (LANES, LANES),
    "learn": (LANES, _VECTOR),
    "before": (),
    "after": (LANES, _VECTOR),
    # The engine's own steps, which are compiled apart and only if the cell needs them.
    "start_round": (),
    "pull_all_objectives": (LANES,),
    "update_totals": (),
    "trace": (),
}
"""What the loop can call, with the types of the arguments. A hook that is not connected does nothing."""


class BlockState(Part):
    """The memory of 32 runs: the loop's own, and the four parts. The loop's kernels call it `run`."""

    is_run = True

    round = SharedInt()
    """The last round that was begun."""
    next_update = SharedInt()
    """The next round that is a checkpoint or the end of a phase."""
    has_started = SharedInt()
    """Whether the opening pulls are over, and the policy has been told so."""
    arm = State()
    """The arm that was pulled last."""

    fault = SharedInt()
    is_faulty = State()
    bad_value = State()
    """If a component has misbehaved: which of the BAD_ constants says how, in which runs, and with what."""

    def __init__(self, setup: ResolvedSetup, seeds: Seeds) -> None:
        self.environment, self.attack, self.accounts = (
            Environment(setup, seeds),
            AttackRules(setup),
            Accounts(setup),
        )
        counts = self.accounts.values
        self.shown = self.attack.values["shown"] if setup.is_attacked else counts["earned"]
        self.policy_view = PolicyView(setup, counts["pulls"], self.shown, counts["earned_one"])
        self.parts = {
            name: getattr(self, name) for name in ("environment", "policy_view", "attack", "accounts")
        }
        constants = {
            "T": int(setup.T),
            "opening_rounds": int(setup.opening_rounds),
            "draws_each_round": setup.dimension != -1,
            "adversary_active": setup.adversary_active,
            "edits_rewards": setup.adversary.edits,
        }
        hooks = {name: Hook(arguments) for name, arguments in HOOKS.items()}
        super().__init__(setup.K, setup.D, constants | self.parts | hooks)
        self["next_update"][()] = min(setup.instance.ends[0], setup.checkpoints[0])
        self.connect("update_totals", _STEPS)
        if not setup.draws_one_objective or setup.burns_in:
            self.connect("pull_all_objectives", _STEPS)
        if setup.adversary_active:
            self.connect("start_round", _STEPS)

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

    def call(self, step: str, t: int) -> None:
        """Run one of the kernels of `Steps` that take no arguments, as in round t."""
        call(hook(_STEPS, step, self), t)

    def stop(self, fault: int, where: Mask, value: Lanes) -> None:
        """A kernel: end the loop in this round, for a component has misbehaved."""
        self.fault, self.is_faulty, self.bad_value = fault, where, value


class Steps:
    """The loop's kernels. `run` is a `BlockState`, and `run.t` the round."""

    def play(self, run: Run) -> None:
        """Play up to round `run.t`, or until a fault."""
        accounts, view = run.accounts, run.policy_view
        for t in range(run.round + 1, run.t + 1):
            now, run.round = at(run, t, 0), t
            if run.adversary_active:
                now.start_round()
            is_opening = t <= run.opening_rounds
            arm = broadcast((t - 1) % run.K) if is_opening else now.choose()
            is_valid = (arm >= 0) & (arm < run.K) & (np.floor(arm) == arm)
            if not np.all(is_valid):
                run.stop(BAD_ARM, ~is_valid, arm)
                return
            if run.environment.draws_one_objective:
                add_at(accounts.pulls, arm, 1.0)
                if run.draws_each_round:
                    self.pull_one_objective(run, arm)
            else:
                now.pull_all_objectives(arm)  # the adversary sees the counts from before this pull
                if run.fault:
                    return
                add_at(accounts.pulls, arm, 1.0)
            run.arm = arm
            if not is_opening:
                now.learn_one(arm, view.reward_one)
                now.learn(arm, view.reward)
            now.trace()
            if t == run.next_update:
                now.update_totals()

    def pull_one_objective(self, run: Run, arm: Lanes) -> None:
        """The short way, for a policy of one objective with no adversary."""
        run.environment.true_one = true = run.environment.draw_one(arm)
        add_at(run.accounts.earned_one, arm, true)
        is_clipped = run.policy_view.show_one(arm, true)
        if run.policy_view.clips:
            run.accounts.clipped += is_clipped

    def start_round(self, run: Run) -> None:
        """Let the adversary act before the pull."""
        environment = run.environment
        environment.start_round()
        run.before()
        for slot in range(environment.reveals if run.edits_rewards else 0):
            for d in range(run.D):
                reward = environment.rewards[environment.revealed_arm[slot], d]
                is_broken = (environment.revealed_where[slot] > 0) & ~(abs(reward) < np.inf)
                if np.any(is_broken):
                    run.stop(BAD_REWARD, is_broken, reward)

    def pull_all_objectives(self, run: Run, arm: Lanes) -> None:
        """Draw the pull's rewards, let the adversary react, and show the policy what is left."""
        environment, attack, accounts = run.environment, run.attack, run.accounts
        environment.pull(arm)
        accounts.add_revealed(environment, arm)
        alpha = run.after(arm, environment.true)
        shown = environment.true
        if attack.is_active:
            alpha = attack.allowed(alpha, arm, accounts.pulls)
            is_valid = (alpha >= 0) & (alpha < np.inf)
            if not np.all(is_valid):
                run.stop(BAD_ATTACK, ~is_valid, alpha)
            attack.apply(alpha, arm, environment.true, accounts.attack_cost)
            accounts.add_cost(arm, attack.cost)
            shown = attack.attacked_reward
        accounts.add_pull(arm, environment.true)
        accounts.clipped += run.policy_view.show(arm, shown, environment.objective)

    def update_totals(self, run: Run) -> None:
        """Bring the accounts up to this round, and go on to the next phase if this one is over."""
        environment, accounts = run.environment, run.accounts
        accounts.update_totals(environment, run.t)
        if run.t < run.T:
            if run.t == environment.ends[environment.phase]:
                environment.phase += 1
                environment.load_means()
            run.next_update = min(
                environment.ends[environment.phase], accounts.checkpoints[accounts.checkpoint]
            )

    def load_means(self, run: Run) -> None:
        run.environment.load_means()


_STEPS = Frame(Steps, {})

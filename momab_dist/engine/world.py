"""The memory of 32 runs: what the loop, the laws, the ledger and adversaries call `run`."""

from typing import Any

import numpy as np
from numba import types

from momab_dist.engine.ledger import Ledger
from momab_dist.engine.loop import Loop, Wide
from momab_dist.engine.plan import Plan
from momab_dist.engine.streams import Streams, Use
from momab_dist.lanes.compiler import hook
from momab_dist.lanes.frames import Frame, Generators, Hook, InLanes
from momab_dist.lanes.random import STREAM
from momab_dist.lanes.types import LANES
from momab_dist.lanes.views import ViewType

VECTOR = ViewType(1, writable=False)

HOOKS = {
    "prepare_round": (),
    "before": (),
    "choose": (),
    "one": (LANES,),
    "draw": (STREAM, LANES),
    "pull_all": (LANES,),
    "after": (LANES, VECTOR),
    "learn_one": (LANES, LANES),
    "learn_all": (LANES, VECTOR),
    "trace": (),
    "settle": (),
    "sum_up": (types.int64, LANES, LANES, LANES),
}
"""What the engine's kernels can call, and with which arguments."""

_LOOP, _WIDE, _LEDGER = Frame(Loop, {}), Frame(Wide, {}), Frame(Ledger, {})


class World(Frame):
    """Every cell has the same names and kinds here, so that the engine is compiled once."""

    def __init__(self, plan: Plan, streams: Streams) -> None:
        hooks = {name: Hook(arguments) for name, arguments in HOOKS.items()}
        generators = {
            name: Generators(streams.lanes[use])
            for name, use in [
                ("reward_rng", Use.REWARDS),
                ("reveal_rng", Use.REVEALED),
                ("rest_rng", Use.REST),
                ("rng", Use.ADVERSARY),
            ]
        }
        super().__init__(World, _settings(plan) | _clocks(plan) | _memory(plan) | generators | hooks)
        suffix = "_one" if plan.policy.reads == "one" else ""
        self.policy_sums: dict[str, InLanes] = {"pulls": self.values["pulls"]} | {
            name: self.values[name + suffix] for name in ("sums", "squares")
        }
        """What the policy sees of its past pulls: numbers or vectors, as it reads them."""
        self.policy_reward: InLanes = self.values["reward" + suffix]
        self.connect("settle", _LEDGER)
        self.connect("sum_up", plan.law, "total")
        if plan.narrow:
            self.connect("one", plan.law, gives=True)
        if not plan.narrow or plan.burns_in:
            self.connect("draw", plan.law)
            self.connect("pull_all", _WIDE, gives=True)
        if plan.watched:
            self.connect("prepare_round", _WIDE)

    def connect(
        self,
        name: str,
        owner: Frame,
        method: str | None = None,
        run: Frame | None = None,
        gives: bool = False,
    ) -> None:
        """Have the engine's hook `name` call a method of `owner`."""
        self.rewire(name, hook(owner, method or name, run or self, *HOOKS[name], gives=gives))

    # Made on demand: a world that held hooks into itself would linger until a garbage collection.
    @property
    def play(self) -> Hook:
        return hook(_LOOP, "play", self)

    @property
    def settle(self) -> Hook:
        return hook(_LEDGER, "settle", self)

    @property
    def load_means(self) -> Hook:
        return hook(_LEDGER, "load_means", self)

    def __getitem__(self, name: str) -> Any:
        """A value as NumPy sees it, with lanes last."""
        value = self.values[name]
        return value.array if isinstance(value, InLanes) else value


def _settings(plan: Plan) -> dict[str, Any]:
    instance, adversary = plan.instance, plan.adversary
    budget = plan.adversary_values["budget"] if plan.attacked else None
    return {
        "K": int(plan.K),
        "D": int(plan.D),
        "T": int(plan.T),
        "means": instance.means.reshape(len(instance.ends), -1),
        "ends": instance.ends,  # each phase's last round
        "sigmas": instance.sigmas,
        "low": instance.low,
        "width": plan.width,
        "gaps": plan.gaps,
        "checkpoints": plan.checkpoints,
        "opening": int(plan.opening),  # the rounds in which the engine pulls the arms in turn
        "target": int(plan.target),
        "budget": np.inf if budget is None else budget,
        "bounded": plan.attacked and plan.adversary_values["bounded"],
        "attacked": plan.attacked,
        "edited": adversary.edits,  # the adversary changes true rewards
        "knows_means": adversary.edits_means or not adversary.edits,  # the expected sums are right
        "noiseless": plan.noiseless,
        "watched": plan.watched,  # somebody acts before the pull
        "reveals_all": plan.reveals_all,
        "draws": plan.dimension != -1,  # a narrow round has an objective to draw
        "scales": plan.scales,  # some range is not [0, 1]
        "clips": plan.clips,
        "transforms": _transforms(plan),
        "keeps_squares": plan.policy.needs_squares,
    }


def _transforms(plan: Plan) -> bool:
    """Whether the policy's sums need memory of their own. If not, they are the engine's."""
    return plan.scales or plan.clips or plan.burns_in


def _clocks(plan: Plan) -> dict[str, Any]:
    """`settled` is the round of the last stop, and `revealed` counts this round's calls of `reveal`."""
    counters = ["round", "settled", "phase", "checkpoint", "revealed", "fault"]
    return {name: np.array(0) for name in counters} | {
        "next_stop": np.array(min(plan.instance.ends[0], plan.checkpoints[0])),
        "narrow": np.array(plan.narrow and not plan.burns_in),  # one objective is drawn
        "reads_all": np.array(plan.policy.reads == "all" or plan.burns_in),
        "all_revealed": np.array(False),
    }


def _memory(plan: Plan) -> dict[str, InLanes]:
    """A name in `_one` is its namesake for the one objective that the policy reads. A stop is a checkpoint
    or a phase's end, where the ledger settles.

        true, lowered, reward      this round's pull: as drawn, after the attack, and on the policy's scale
        earned, shown, sums        those three, summed over each arm's pulls
        cost, spent, arm_costs     the attack's cost: in this round, in all, and on each arm
        counterfactuals            Σ ᾱ of each arm; `pulled_counterfactuals` sums that of the arm pulled
        rewards                    this round's true rewards of the arms that were revealed
        revealed_arm, _where       for each call of `reveal` in this round, its arm and its mask
        passed                     the rounds since the last stop in which an arm was revealed but not pulled
        collected, totals          true rewards up to the last stop: of the pulls, and of every arm throughout
        settled_*                  `pulls`, `earned` and `earned_one` as they were at the last stop
        last_earned                what each arm's pulls earned between the last two stops
        total                      where a law leaves the sum that `sum_up` asks for
        phase_means, means_one     this phase's means, copied to lanes
        objective, objective_*     the objective that the policy reads (−1 for none), its range and its σ
        faulty, culprit            the lanes at fault, and the bad value
        curves                     by checkpoint: both Pareto regrets, cost, target pulls, expected_collected
    """
    K, D = plan.K, plan.D
    memory = {"curves": InLanes(len(plan.checkpoints), 4 + D)}
    for shape, names in [
        ((), "arm true_one reward_one cost spent clipped pulled_counterfactuals faulty culprit"),
        ((), "objective objective_low objective_width objective_sigma objective_sigma_unit"),
        ((D,), "true lowered reward total collected expected_collected"),
        ((K,), "pulls means_one sums_one squares_one earned_one settled_pulls settled_one passed"),
        ((K,), "revealed_arm revealed_where arm_costs counterfactuals"),
        ((K, D), "phase_means totals expected_totals last_earned"),
        ((K, D), "earned settled_earned shown sums squares rewards"),
    ]:
        together = InLanes(len(names.split()), *shape)
        memory |= {name: together[index] for index, name in enumerate(names.split())}
    if plan.noiseless:
        memory["totals"], memory["collected"] = memory["expected_totals"], memory["expected_collected"]
    if not plan.attacked:
        memory["lowered"], memory["shown"] = memory["true"], memory["earned"]
    if not _transforms(plan):
        memory["sums"], memory["earned_one"] = memory["shown"], memory["sums_one"]
    return memory

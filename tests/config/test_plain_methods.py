"""What a plug-in does in plain Python: parameters of any type, `check`, `size`, `resolve` and `rewards`."""

import json
from enum import Enum
from pathlib import Path

import numpy as np
import pytest

from momab_dist import InputError, NoisyRegime, Policy, Schedule, replay, run_sweep, simulate
from momab_dist.tables.source import DataFile
from tests.config.support import BASE, MEANS, refusal, sweep_file, write

SIZE = {"K": 3, "D": 2, "T": 20, "replicates": 2}


class Mood(Enum):
    CALM = "calm"
    BOLD = "bold"


class Scripted(Policy):
    script: DataFile
    bonus: np.ndarray
    mood: Mood = Mood.CALM
    notes: Path = Path("notes.txt")
    prior: np.ndarray | None = None

    def resolve(self, problem):
        return {"favourite": int(self.script.content), "prior": np.full(problem.K, 0.5)}

    def choose(self, run):
        return self.favourite if run.t > 5 else np.argmax(self.bonus + self.prior)


class Given(NoisyRegime):
    table: np.ndarray

    def rewards(self, K, D, T, rng):
        return self.schedule(self.table)


def test_arrays_files_and_enums_are_parameters(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "script.txt", "2").parent)
    policy = {"name": Scripted, "script": "script.txt", "bonus": [0, 1, 0], "mood": "bold"}
    row = simulate(policy, {"name": Given, "table": MEANS}, **SIZE).iloc[0]
    parameters = json.loads(row["parameters"])
    assert row["pulls"].tolist() == [0, 5, 15]
    assert parameters["regime"]["table"] == MEANS
    assert parameters["algorithm"] == policy | {
        "name": "Scripted",
        "dimension": 0,
        "notes": "notes.txt",
        "prior": [0.5, 0.5, 0.5],
        "favourite": 2,
    }
    run_sweep(SIZE | {"algorithm": policy, "regime": {"name": Given, "table": MEANS}}, "out", workers=0)
    (tmp_path / "script.txt").unlink()
    assert replay("out", row["cell"], 0)["arm"].tolist() == [1] * 5 + [2] * 15


@pytest.mark.parametrize("draw", [np.random.random, lambda size: np.random.default_rng().random(size)])
def test_a_regime_must_draw_from_its_own_generator(draw):
    class Careless(NoisyRegime):
        def rewards(self, K, D, T, rng):
            return self.schedule(draw((K, D)))

    with pytest.raises(InputError, match="other rewards when called again"):
        simulate("ucb", Careless, **SIZE)


def test_a_regime_must_apply_the_noise_that_its_label_shows():
    class Deaf(NoisyRegime):
        def rewards(self, K, D, T, rng):
            return Schedule(MEANS)

    with pytest.raises(InputError, match="ignores `noise: gaussian`"):
        simulate("ucb", Deaf(noise="gaussian"), **SIZE)


def test_a_policy_must_not_make_a_generator():
    class Unseeded(Policy, compile=False):
        def choose(self, run):
            return np.random.default_rng().integers(run.K)

    with pytest.raises(InputError, match="makes a generator of its own"):
        simulate(Unseeded, "stochastic", **SIZE)


def test_resolve_must_return_its_constants():
    class Forgetful(Policy):
        def resolve(self, problem):
            pass

        def choose(self, run):
            return 0

    with pytest.raises(InputError, match="must return a dict, not NoneType"):
        simulate(Forgetful, "stochastic", **SIZE)


def test_a_bad_default_is_named():
    class Endless(Policy):
        patience: float = np.inf

    assert refusal(BASE | {"algorithm": Endless}).startswith("algorithm.patience: must be a finite number")


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("def check(self, K, D, T):\n        assert K > 5", "line 4: Mine.check(self, K, D, T) failed"),
        ("def check(self):\n        pass", "line 3: Mine must have `def check(self, K, D, T)`"),
        ("def size(self):\n        return 4", "line 3: Mine.size(self) -> (K, D) failed with TypeError"),
    ],
)
def test_a_method_that_fails_while_the_grid_is_made_is_bad_input(tmp_path, method, message):
    source = f"from momab_dist import Regime\nclass Mine(Regime, name='mine'):\n    {method}"
    write(tmp_path / "mine.py", source)
    assert f"mine.py, {message}" in refusal(sweep_file(tmp_path, regime="mine", plugins="mine.py"))

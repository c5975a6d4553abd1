"""Read a table through a regime, as a sweep does."""

import pytest

from momab_dist.components.base import builtins
from momab_dist.config.document import parse


def regime_of(folder, content, name="stochastic", file="data.csv", **parameters):
    (folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
    noise = {"noise": "none"} if name == "stochastic" else {}
    return builtins("regime")[name].model_validate(
        {"file": file} | noise | parameters, context={"folder": folder}
    )


def read(folder, content, name="stochastic", **parameters):
    """(values, arm names, objective names)."""
    regime = regime_of(folder, content, name, **parameters)
    T = len(regime.table().values) if name == "replay" else 1
    instance = regime.build(*regime.size(), T, 0)
    values = {"stochastic": instance.means[0], "empirical": instance.observations, "replay": instance.means}[
        name
    ]
    return [part.tolist() for part in values], instance.arm_names, instance.objective_names


def refusal(folder, content, name="stochastic", **parameters):
    with pytest.raises(ValueError, match="validation error") as caught:
        regime_of(folder, content, name, **parameters)
    return caught.value.errors()[0]["msg"]


def pasted(folder, content, name="stochastic", **parameters):
    """The question, and what each line that it offers reads when it is pasted."""
    question, _, *lines = refusal(folder, content, name, **parameters).splitlines()
    regimes = [parse(f"regime: {line}", "sweep.yaml")[0]["regime"] for line in lines]
    return question, [read(folder, content, **settings) for settings in regimes]

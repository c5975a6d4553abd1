"""An adversary that changes true rewards, together with an attack on the rewards that are shown."""

from functools import cache
from typing import Any, ClassVar, Self

from pydantic import create_model, model_validator

from momab_dist.components.adversary import BaseAdversary, BaseAttack
from momab_dist.components.base import name_of
from momab_dist.components.conventions import without_files
from momab_dist.errors import InputError
from momab_dist.labels import JOIN


class Combination(BaseAdversary):
    """It has the parameters of both its `parts`, of which the attack is the second."""

    edits = True
    parts: ClassVar[tuple[type[BaseAdversary], type[BaseAdversary]]]

    def check(self, K: int, D: int, T: int) -> None:
        for member in members_of(self):
            with without_files(type(member)):
                member.check(K, D, T)

    @model_validator(mode="after")
    def _validate_members(self) -> Self:
        members_of(self)
        return self


def members_of(adversary: BaseAdversary) -> list[BaseAdversary]:
    """Both members of a combination, or else the adversary itself."""
    if not isinstance(adversary, Combination):
        return [adversary]
    given = {name: getattr(adversary, name) for name in adversary.model_fields_set}
    return [
        cls.model_validate({name: value for name, value in given.items() if name in cls.model_fields})
        for cls in adversary.parts
    ]


@cache
def combined(first: type[BaseAdversary], attack: type[BaseAdversary]) -> type[Combination]:
    """The class that combines two others."""
    names = name_of(first), name_of(attack)
    if issubclass(first, BaseAttack) or not first.edits or not issubclass(attack, BaseAttack):
        raise InputError(
            f"{JOIN} joins an adversary that changes true rewards to an attack, as in punisher{JOIN}flip, "
            f"and {' and '.join(names)} are no such pair. For cells with one or the other, write a list"
        )
    if shared := sorted(first.model_fields.keys() & attack.model_fields.keys()):
        raise InputError(f"{' and '.join(names)} both have the parameter `{shared[0]}`. Rename one")
    fields: dict[str, Any] = {
        name: (field.annotation, field) for cls in (first, attack) for name, field in cls.model_fields.items()
    }
    cls: type[Combination] = create_model("Combination", __base__=Combination, __module__=__name__, **fields)
    cls.name, cls.parts, cls.builds_on = JOIN.join(names), (first, attack), (first, attack)
    return cls

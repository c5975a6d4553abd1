"""Which labels a user means by a name. `config/component.py` makes them.

A label such as `mine(c=2, instance=3)@a93f10cd` has a name, the parameters that tell it from others, and
perhaps a version. Plans store nothing else of a cell that has no runs yet, so matching works on the text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

PER_RUN = "per_run"
"""The value of a regime's parameter `instance` under which replicate r meets instance r."""

JOIN = "+"
"""Stands between the names of an adversary and an attack that are combined, as in `punisher+flip`."""

_VERSION, _VERSIONS = re.compile(r"@[0-9a-f]{8}$"), re.compile(r"@[0-9a-f]{8}\b")
_NUMBER_SETTING = re.compile(r"(?<=\()(\w+=-?\d[\d.e+-]*(, |(?=\))))+|, \w+=-?\d[\d.e+-]*(?=[,)])")


def label_name(label: str) -> str:
    """A label without its parameters and version: "ucb" for "ucb(alpha=0.5)"."""
    return re.split(r"\(\w+=|@\w*$", label, maxsplit=1)[0]


def without_version(label: str) -> str:
    return _VERSION.sub("", label)


def without_parameter(label: str, parameter: str) -> str:
    """A label without one parameter whose value is a number or a word.

    `instance=per_run` stays, since such a regime is no single instance that could be averaged with others.
    """
    setting = rf"(?!instance={PER_RUN}){re.escape(parameter)}=[\w./+-]+"
    return re.sub(rf"\({setting}\)|(?<=\(){setting}, |, {setting}(?=[,)])", "", label)


def spellings(label: str, axis: str) -> set[str]:
    """The texts that stand for a label: it may be written without its version or its instance number.

    A closing "@" asks for the label that has no version, as in "ucb@" where `ucb@a93f10cd` stands beside it.
    """
    bare = without_version(label)
    texts = {label, bare} if bare != label else {label, f"{label}@"}
    if axis == "regime":
        texts |= {without_parameter(text, "instance") for text in texts}
    return texts


def labels_meant(wanted: Iterable[object], labels: Iterable[str], axis: str) -> set[str]:
    """Those of the `labels` on an `axis` that any of the `wanted` texts stands for.

    A text that spells no label is taken for a name, so "mo_ks" finds `mo_ks(s=0)`.
    """
    texts = {text for text in wanted if isinstance(text, str)}
    spelled = {label: texts & spellings(label, axis) for label in labels}
    names = texts.difference(*spelled.values())
    return {label for label, found in spelled.items() if found or label_name(label) in names}


def grouped_by_name(labels: Iterable[str]) -> list[str]:
    """In their order, but with the settings of one component together."""
    labels = list(labels)
    names = {name: rank for rank, name in enumerate(dict.fromkeys(map(label_name, labels)))}
    return sorted(labels, key=lambda label: names[label_name(label)])


def without_lone_versions(labels: Iterable[str]) -> dict[str, str]:
    """Each label as it is shown: with its version only if another version stands beside it.

    Labels that differ only in numbers count as one, since their cells may be averaged, or joined in a line.
    """
    versions: dict[str, set[str]] = defaultdict(set)
    kinds = {label: _NUMBER_SETTING.sub("", _VERSIONS.sub("", label)).removesuffix("()") for label in labels}
    for label, kind in kinds.items():
        versions[kind].add("".join(_VERSIONS.findall(label)))
    return {label: _VERSIONS.sub("", label) if len(versions[kinds[label]]) == 1 else label for label in kinds}

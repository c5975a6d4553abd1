"""Renew recorded.json after a revision was raised or a case was added: python -m tests.golden.record

With --check it writes nothing, and exits with 1 if anything differs.
"""

import json
import sys
import tempfile

from tests.golden.cases import RECORDED, cells, play_cell, play_search, recorded


def play_all():
    played = {name: play_cell(arguments) for name, arguments in cells().items()}
    with tempfile.TemporaryDirectory() as folder:
        return played | {"search": play_search(folder)}


def unexplained(before, now):
    """Why `now` may not replace `before`, or None if it may."""
    if now["rows"] != before["rows"] and now["digest"] == before["digest"]:
        return "its rows changed under the same digest: raise the revision of what changed them"
    if now["digest"] != before["digest"] and now["revisions"] == before["revisions"]:
        return "its digest changed though no revision did, so users' stored runs would be computed again"
    return None


def main():
    before, played = recorded(), play_all()
    changed = [name for name in played if played[name] != before.get(name)]
    if "--check" in sys.argv:
        sys.exit(f"these differ: {changed}" if changed else 0)
    problems = [
        f"{name}: {why}"
        for name in changed
        if name in before and (why := unexplained(before[name], played[name]))
    ]
    if problems:
        sys.exit("\n".join([*problems, "If a case itself was edited, delete its line from recorded.json"]))
    for name in changed:
        if name not in before or played[name]["rows"] != before[name]["rows"]:
            print(f"new rows: {name}")
    lines = [f"{json.dumps(name)}: {json.dumps(case)}" for name, case in played.items()]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()

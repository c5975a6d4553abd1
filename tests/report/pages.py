"""Small folders, and their reports."""

import re
from html import unescape

from momab_dist import run_sweep
from momab_dist.report import report
from momab_dist.store.folder import Folder

SWEEP = {
    "K": [3, 5],
    "D": 2,
    "T": [1000, 10_000],
    "replicates": 8,
    "checkpoints": 5,
    "regime": {"name": "stochastic", "front_size": 1, "instances": 2},
    "adversary": ["none", "ucb_attack", "pareto_ucb_attack"],
    "algorithm": ["ucb", {"name": "ucb", "label": "my UCB (ours)", "alpha": 1}, "exp3p"],
}


def swept(out, **changes):
    run_sweep(SWEEP | changes, out=out, workers=0, progress=False)
    return out


def html_of(out, where=None, metrics=(), over=None):
    return report(Folder(out), where or {}, metrics, over, False)


def copied(html):
    """Each text that the page offers to copy, without its scripts."""
    return list(
        filter(None, map(unescape, re.findall(r'<pre class="copy"[^>]*>(.*?)</pre>', html, re.DOTALL)))
    )


def executed(code):
    """The `results` that the code ends with."""
    exec(code, names := {})
    return names["results"]

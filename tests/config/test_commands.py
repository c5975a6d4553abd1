"""`momab list`, `momab init`, and how a bad file ends."""

import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from momab_dist import InputError
from momab_dist.cli import app
from momab_dist.components.base import builtins
from momab_dist.config.sweep import read_sweep
from tests.config.support import sweep_file, write


def momab(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("axis", ["algorithm", "regime", "adversary"])
def test_list_shows_every_built_in_with_its_parameters(axis):
    listing = momab("list")
    for name, cls in builtins(axis).items():
        assert f"\n  {name} " in listing
        details = momab("list", name)
        assert all(f"\n  {parameter}" in details for parameter in cls.model_fields)
    assert "alpha=2" in listing


def test_list_reads_plugins_and_keeps_their_text_as_text(tmp_path):
    source = """
        from momab_dist import Regime
        class Mine(Regime, name="mine"):
            "[bold]Mine\\x1b[2J"
            width: float = 0.5
    """
    listing = momab("list", write(tmp_path / "mine.py", source))
    assert "[bold]Mine\\x1b[2J" in listing
    assert "width=0.5" in listing
    assert "  mine " not in momab("list")
    with pytest.raises(InputError, match="Did you mean 'ucb'"):
        momab("list", "ucb1")


def test_init_writes_a_valid_sweep_and_never_overwrites(tmp_path):
    assert momab("init", tmp_path / "new").count("Wrote") == 2
    file = tmp_path / "new/sweep.yaml"
    assert len(read_sweep(file).cells) == 24
    examples = file.read_text().replace("  # - ", "  - ").replace("# include", "include")
    file.write_text(examples := examples.replace("# exclude", "exclude"))
    assert len(read_sweep(file).cells) == 58
    assert momab("init", tmp_path / "new").count("Kept") == 2
    assert file.read_text() == examples


def test_a_bad_file_exits_with_2_before_any_work(tmp_path):
    file = sweep_file(tmp_path, regime="{name: stochastic, means: [[1.3, 0], [0, 1]]}")
    command = [Path(sys.executable).with_name("momab"), "sweep", file.name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: sweep.yaml:4: regime: ")
    assert done.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == [file]

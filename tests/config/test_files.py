"""Sweep files as people save them, and as they get them wrong."""

import pytest

from momab_dist.config.sweep import read_sweep
from momab_dist.limits import MAX_FILE_BYTES
from tests.config.support import BASE, cells, refusal, sweep_file, write

CLEAN = """\
K: [3, 5]
D: 2
T: 10000
regime: {name: stochastic, noise: gaussian}
adversary: none
algorithm:
  - {name: pareto_ucb, alpha: 0.5}
"""


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace(":", " :  "),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.upper(),
        CLEAN.lower(),
        CLEAN.replace("pareto_ucb", "' Pareto-UCB '"),
        CLEAN.replace("10000", "1e4"),
        CLEAN.replace("10000", "1.0E+4"),
        CLEAN.replace("10000", "10_000"),
        CLEAN.replace("10000", "'10000'"),
        CLEAN.replace("10000", "010000"),
        CLEAN.replace("0.5", ".5"),
        CLEAN.replace("[3, 5]", "[3,5,]"),
        CLEAN.replace("none", ""),
        "---\n# é\n" + CLEAN + "---\n",
        CLEAN.replace("- {", "- &a {") + "  - {<<: *a}\n",
    ],
)
def test_spellings_of_one_file(tmp_path, text):
    (tmp_path / "s.yaml").write_bytes(text.encode())
    expected = cells(
        K=[3, 5],
        T=10_000,
        regime={"name": "stochastic", "noise": "gaussian"},
        algorithm={"name": "pareto_ucb", "alpha": 0.5},
    )
    assert [c.spec for c in read_sweep(tmp_path / "s.yaml").cells] == [c.spec for c in expected]


def test_a_label_stays_as_written(tmp_path):
    file = sweep_file(tmp_path, algorithm="[{name: ucb, label: 1.10}, {name: uniform, label: no}]")
    assert [c.algorithm.label for c in read_sweep(file).cells] == ["1.10", "no"]


def test_numbers_without_spaces_are_a_list_where_nothing_suggests_otherwise(tmp_path):
    assert [c.T for c in read_sweep(sweep_file(tmp_path, T="[100,200,1000]")).cells] == [100, 200, 1000]


@pytest.mark.parametrize(
    ("lines", "start", "fix"),
    [
        ({"replicate": "3"}, ":6: replicate: unknown key", "Did you mean 'replicates'?"),
        ({"algorithm": "[ucb, pareto_ubc]"}, ":5: algorithm[1]: unknown algorithm", "mean 'pareto_ucb'?"),
        ({"adversary": "{name: ucb_attack, target: last}"}, ":6: adversary.target:", "be a whole number"),
        ({"adversary": "{name: ucb_attack, budget: .inf}"}, ":6: adversary.budget:", "a number or null"),
        ({"regime": "{name: stochastic, gap: 0}"}, ":4: regime.gap:", "equal to 1e-12, got 0"),
        ({"algorithm": "ucb, exp3p"}, ":5: algorithm: unknown", "brackets"),
        ({"algorithm": "ucb_attack"}, ":5: algorithm:", "under `adversary`"),
        ({"algorithm": "\n  - name: ucb\n    alfa: 1"}, ":7: algorithm[0].alfa: unknown", "mean 'alpha'?"),
        ({"algorithm": "{ucb: {alpha: 1}}"}, ":5: algorithm: `name` is missing", "{name: NAME"),
        ({"algorithm": "{name: ucb, alpha: -1}"}, ":5: algorithm.alpha: must be greater than", "got -1"),
        ({"algorithm": "{name: ucb, alpha: true}"}, ":5: algorithm.alpha: expected a number", "true"),
        ({"algorithm": "{name: ucb, alpha: 1e999}"}, ":5: algorithm.alpha:", "finite"),
        ({"algorithm": "{name: ucb, alpha: 0,5}"}, ":5: algorithm.5:", "no comma in a number"),
        ({"algorithm": "\n  name: ucb\n  alpha: 0,5"}, ":7: algorithm.alpha:", "like 0.5"),
        ({"algorithm": "{name: ucb, alpha: []}"}, ":5: algorithm.alpha: the list is empty", "one value"),
        ({"algorithm": "{name: ucb, dimension: 2}"}, ":5: algorithm: ucb(dimension=2) at K=3, D=2", ""),
        ({"regime": "{name: stochastic, noise: gausian}"}, ":4: regime.noise:", "mean 'gaussian'?"),
        ({"regime": "{name: stochastic, means: [[1.3], [0.2]]}"}, ":4: regime:", "1.3"),
        ({"regime": "{name: stochastic, means: [[1, 0], [0]]}"}, ":4: regime.means:", "equal length"),
        ({"regime": "{name: stochastic, means: [0,5, 0,25]}"}, ":4: regime.means: in a list, 0,5", "0.5"),
        ({"regime": "{name: stochastic, file: gone.csv}"}, ":4: regime.file:", "gone.csv"),
        ({"regime": "{name: stochastic, instance: 1, instances: 2}"}, ":4: regime.instances:", "not both"),
        ({"T": "[10,000]"}, ":3: T: in a list, 10,000 is two numbers", "10_000"),
        ({"T": "[500, 2,500]"}, ":3: T: in a list, 2,500 is two numbers", "10_000"),
        ({"T": "10,000"}, ":3: T: expected a whole number", "10_000"),
        ({"T": "10.000"}, ":3: T:", "10_000"),
        ({"T": "10^4"}, ":3: T: expected a whole number", "1e4"),
        ({"T": "2.5"}, ":3: T: expected a whole number", "2.5"),
        ({"T": None}, ": `T` is missing", "T: 1e4"),
        ({"K": None}, ":3: regime: stochastic has no size", "K must be given"),
        ({"K": "1"}, ":1: K: must be at least 2", "got 1"),
        ({"k": "4"}, ":6: k: 'K' is given twice", "Keep one"),
        ({"D": "2\nD: 3"}, ":3: 'D' is given twice", "Keep one"),
        ({"D": "[2"}, ":3: not valid YAML", "starts on line 2"),
        ({"algorithm": "\n\t- ucb"}, ":6: not valid YAML", "not tabs"),
        ({"D": "*d"}, ":2: *d must stand for", "&d"),
        ({"seed": "[1, 2.5]"}, ":6: seed: expected a whole number", "2.5"),
        ({"space": "stochastic"}, ":6: space: this is a search file", "momab search"),
        ({"exclude": "[{algorithm: ubc}]"}, ":6: exclude[0]: matches no cell", "spelling"),
        ({"exclude": "[{K: 3}]"}, ":6: exclude: leaves no cell", ""),
        ({"include": "[{checkpoints: 3}]"}, ":6: include[0].checkpoints: unknown key", "Choose from"),
        ({"plugins": "gone.py"}, ":6: plugins:", "gone.py: cannot be read"),
        ({"K": "1e9"}, ":1: K:", "limit of 100,000"),
        ({"K": "1e5", "D": "1000"}, ":1: K: K × D", "limit of 500,000"),
        ({"T": "1e16"}, ":3: T:", "limit"),
        ({"replicates": "1e12"}, ":6: replicates:", "limit"),
        ({"checkpoints": "1e9"}, ":6: checkpoints:", "limit of 10,000"),
        ({"checkpoints": "2000", "D": "501", "T": "1e4"}, ":6: checkpoints:", "2,000 × 501 is past"),
        (
            {"K": "1e5", "algorithm": f"{{name: scalarized_ucb, weights: {[[1, 1]] * 100}}}"},
            ":5: algorithm: scalarized_ucb",
            "at most 199 of the weights",
        ),
        ({"regime": "{name: stochastic, instances: 1e6}", "D": "[1, 2]"}, ": 2,000,000 cells", "Split"),
        ({"T": "[" * 40 + "]" * 40}, ":3: lists and mappings are nested", "limit"),
    ],
)
def test_errors_name_the_file_the_line_the_key_and_the_fix(tmp_path, lines, start, fix):
    file = sweep_file(tmp_path, **lines)
    message = refusal(file)
    assert message.startswith(f"{file}{start}")
    assert fix in message


def test_a_thousands_comma_is_found_after_any_text(tmp_path):
    text = "# äöü 日本語 🎲\r\n" * 9 + CLEAN.replace("10000", "[10,000]")
    (tmp_path / "s.yaml").write_bytes(text.encode())
    assert ":12: T: in a list, 10,000 is two numbers" in refusal(tmp_path / "s.yaml")


def test_a_trillion_rounds_are_accepted(tmp_path):
    assert read_sweep(sweep_file(tmp_path, T="1e12")).cells[0].T == 10**12


def test_an_alias_bomb_is_refused(tmp_path):
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(20)]
    assert "aliases expand the file" in refusal(write(tmp_path / "s.yaml", "\n".join(["a0: &a0 x", *levels])))


def test_a_huge_grid_is_counted_and_not_made():
    axis = list(range(2, 1002))
    assert "1,000,000,000 cells" in refusal(
        BASE | {"K": axis, "T": axis, "algorithm": {"name": "ucb", "alpha": axis}}
    )


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (b"# nothing\n", "is empty"),
        (b"- ucb\n", "expected `key: value` pairs"),
        (b"T: 1\n---\nT: 2\n", "several YAML documents"),
        (b"T: 1\n# caf\xe9\n", ":2: this is not UTF-8"),
        (b"T: \x00", "control characters"),
        (b"#" * (MAX_FILE_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_no_sweep(tmp_path, content, problem):
    (tmp_path / "s.yaml").write_bytes(content)
    message = refusal(tmp_path / "s.yaml")
    assert message.startswith(str(tmp_path / "s.yaml"))
    assert problem in message

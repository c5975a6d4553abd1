"""A file with several readings is refused, and each line that the error offers gives one of them."""

import pytest

from tests.tables.reading import pasted, read, refusal

ARMS, OBJECTIVES = 1, 2


@pytest.mark.parametrize(
    ("name", "content", "parameters", "part", "readings"),
    [
        (
            "empirical",
            ",item,click,hash\n0,14,0,cafe01\n1,10,1,cafe01\n2,14,1,bead77\n3,10,1,bead77\n",
            {"columns": "click"},
            ARMS,
            [("cafe01", "bead77"), ("10", "14")],
        ),
        (
            "empirical",
            "size,offer,sales\nsmall,1,31.5\nsmall,2,28\nlarge,2,52.5\nlarge,1,61\n",
            {},
            ARMS,
            [("small", "large"), ("1", "2")],
        ),
        ("empirical", "u,v,a\nx,p,0.1\ny,q,0.2\nx,q,0.3\n", {}, ARMS, [("x", "y"), ("p", "q")]),
        ("empirical", "action,variant,a\nx,p,0.1\ny,q,0.2\nx,q,0.3\n", {}, ARMS, [("x", "y"), ("p", "q")]),
        ("empirical", "treated,y\n0,1.5\n1,2.5\n0,1.1\n1,3.2\n", {}, ARMS, [("0", "1"), ("treated", "y")]),
        ("replay", "round,dose,a\n1,5,0.1\n1,9,0.2\n2,5,0.3\n2,9,0.4\n", {}, ARMS, [("5", "9")]),
        (
            "stochastic",
            "drug,dose,a\nA,10,0.5\nA,20,0.6\nB,10,0.3\n",
            {},
            ARMS,
            [("A, 10", "A, 20", "B, 10")],
        ),
        ("empirical", "variant,a\naX9,1\nAx9,0\nb,1\n", {}, ARMS, [("aX9", "Ax9", "b"), ("aX9", "b")]),
        ("empirical", "arm,a\n1.1,1\n1.10,0\n1.2,1\n", {}, ARMS, [("1.1", "1.10", "1.2"), ("1.1", "1.2")]),
        (
            "stochastic",
            "region,a\nNA,0.5\nEU,0.6\nAsia,0.2\n",
            {},
            ARMS,
            [("EU", "Asia"), ("NA", "EU", "Asia")],
        ),
        *(
            ("stochastic", content, {"columns": "all"}, ARMS, [("x", "y"), ("x", "y", label)])
            for label, content in {
                "Summe": "ad,a,b\nx,0.5,0.1\ny,0.25,0.3\nSumme,0.75,0.4\n",
                "Alle": "ad,n,rate\nx,100,0.1\ny,300,0.3\nAlle,400,0.25\n",
                "Total": "ad,a,b\nx,0.4,0.1\ny,0.5,0.3\nTotal,0.48,0.23\n",
                "Average": "ad,a\nx,0.4\ny,0.7\nAverage,0.6\n",
            }.items()
        ),
        ("empirical", "g,y\n0,0.5\n1,0.7\n0,0.4\n1,0.9\n", {}, ARMS, [("0", "1"), ("g", "y")]),
        (
            "stochastic",
            "m,a,run\nx,0.5,4821\ny,0.2,117\n",
            {"minimize": True},
            OBJECTIVES,
            [("a",), ("a", "run")],
        ),
        (
            "stochastic",
            "ad,a,b\nx,0.9,0.2\ny,0.2,0.9\nz,0.6,0.6\nMoyenne,0.57,0.57\n",
            {},
            ARMS,
            [("x", "y", "z"), ("x", "y", "z", "Moyenne")],
        ),
        (
            "empirical",
            "userid,version,back\n377,a,False\n116,a,True\n483,b,True\n337,b,False\n",
            {},
            OBJECTIVES,
            [("back",), ("userid", "back")],
        ),
        (
            "stochastic",
            "Rank,Model,Score,Votes\n1,x,1310,520\n1,y,1308,310\n3,z,1290,440\n",
            {"noise": "bernoulli"},
            OBJECTIVES,
            [("Score", "Votes"), ("Rank", "Score", "Votes")],
        ),
        (
            "stochastic",
            "m,a,place\nx,0.5,2\ny,0.2,1\n",
            {"minimize": True},
            OBJECTIVES,
            [("a",), ("a", "place")],
        ),
        ("stochastic", "arm,T,a\nx,25,0.3\ny,20,0.1\n", {}, OBJECTIVES, [("a",), ("T", "a")]),
        ("empirical", "arm,won,a\nx,yes,0.5\ny,no,0.1\n", {}, OBJECTIVES, [("a",), ("won", "a")]),
        ("stochastic", "model,a,wait\nx,0.5,12 ms\ny,0.7,30 ms\n", {}, OBJECTIVES, [("a",)]),
        (
            "stochastic",
            'arm,n,"a, b: #1",true,1e3\nx,7,0.1,0.2,0.3\ny,4,0.4,0.5,0.6\n',
            {},
            OBJECTIVES,
            [("a, b: #1", "true", "1e3"), ("n", "a, b: #1", "true", "1e3")],
        ),
    ],
)
def test_each_line_names_its_arms_or_objectives(tmp_path, name, content, parameters, part, readings):
    question, answers = pasted(tmp_path, content, name, **parameters)
    assert [answer[part] for answer in answers] == readings
    assert f"Its columns are {content.partition(',')[0]!r}, " in question


@pytest.mark.parametrize(
    ("content", "first_arm"),
    [
        ("month,a,b\n202403,0.3,0.5\n202402,0.2,0.5\n202401,0.1,0.5\n", [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]]),
        ("year,a,b\n2024,0.3,0.5\n2022,0.1,0.5\n2023,0.2,0.5\n", [[0.1, 0.2, 0.3], [0.3, 0.1, 0.2]]),
        (",a,b\n202402,0.2,0.5\n202401,0.1,0.5\n", [[0.1, 0.2], [0.2, 0.1]]),
        ("date,a,b\n01/03/2024,0.2,0.5\n02/01/2024,0.1,0.5\n", [[0.1, 0.2], [0.2, 0.1]]),
        ("date,a,b\n1 mars 2024,0.2,0.5\n2 janv. 2024,0.1,0.5\n", [[0.2, 0.1]]),
        ("day,when,a,b\n1,2024-02-01,0.2,0.5\n31,2024-01-31,0.1,0.5\n", [[0.2, 0.1], [0.1, 0.2]]),
        (
            "trial,arm,a\n2,x,0.3\n1,y,0.1\n1,x,0.2\n2,y,0.4\n3,x,0.5\n3,y,0.6\n",
            [[0.2, 0.3, 0.5], [0.3, 0.2, 0.5]],
        ),
        ("m,arm,a\nMay,x,0.3\nJune,y,0.1\nJune,x,0.2\nMay,y,0.4\n", [[0.3, 0.2], [0.3, 0.2]]),
        ("date,a,b\n300124,0.1,0.5\n310124,0.2,0.5\n010224,0.3,0.5\n", [[0.1, 0.2, 0.3]]),
        ("date,a,b\n122023,0.1,0.5\n012024,0.2,0.5\n", [[0.1, 0.2]]),
        ("date,a,b\n2024.9,0.1,0.5\n2024.10,0.2,0.5\n", [[0.1, 0.2]]),
        ("month,a,b\nMay,0.1,0.5\nJune,0.2,0.5\n", [[0.1, 0.2]]),
        (",a,b\n196301,1.2,-99.99\n196302,0.9,3.1\n196303,2.5,1.4\n", [[0.9, 2.5], [1.2, 0.9, 2.5]]),
    ],
)
def test_each_line_gives_its_rounds(tmp_path, content, first_arm):
    answers = pasted(tmp_path, content, "replay")[1]
    assert [[rewards[0][0] for rewards in values] for values, _, _ in answers] == first_arm


@pytest.mark.parametrize(
    "content",
    [
        "month,a,b\n202402,0.2,0.5\n202401,0.1,0.5\n",
        "month,a,b\nFebruary,0.2,0.5\nJanuary,0.1,0.5\n",
        "year,month,a,b\n2024,2,0.3,0.5\n2024,1,0.2,0.5\n2023,12,0.1,0.5\n",
    ],
)
def test_rounds_in_reverse_are_asked_about_also_when_columns_leaves_them_out(tmp_path, content):
    assert "may give the order of the rounds" in refusal(tmp_path, content, "replay", columns=["a", "b"])


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        ((1.2, -0.7, 3.1), (-99.99,)),
        ((45.5, -60.2, 3.1), (-99.99, -999)),
        ((1, 5, 3), (99,)),
        ((0.5, 0), (9999,)),
        ((0.5, 0.1, 0.7), (-32768,)),
        ((120.5, 310, 87), (-1,)),
        ((0.5, 0.1, 0.7), (-8888, -8888)),
        ((-4000.5, 2500, 10), (-999, -999, -999)),
    ],
)
def test_codes_for_missing_values(tmp_path, real, codes):
    answers = pasted(tmp_path, "a\n" + "\n".join(map(str, real + codes)))[1]
    assert [[row[0] for row in values] for values, _, _ in answers] == [[*real], [*real, *codes]]


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN"])
def test_a_gap_is_refused_and_can_be_dropped(tmp_path, gap):
    question, answers = pasted(tmp_path, f"model,a,b\nx,70.9,14.5\ny,69.7,{gap}\nz,66.1,0.8\n")
    assert "row 3, column 'b'" in question
    assert "`drop_incomplete`" in question
    assert answers == [([[70.9, 14.5], [66.1, 0.8]], ("x", "z"), ("a", "b"))]


@pytest.mark.parametrize(
    ("content", "readings"),
    [('ad,n\nx,"1,200"\ny,950\n', [1200, 1.2]), ("ad;n\nx;1.200\ny;950\n", [1.2, 1200])],
)
def test_a_mark_that_may_be_for_decimals_or_thousands(tmp_path, content, readings):
    assert [values[0][0] for values, _, _ in pasted(tmp_path, content)[1]] == readings


def test_an_arm_with_the_header_of_rounds_does_not_order_them(tmp_path):
    content = "Date,T,KO\n2024-01-02,17.2,59.8\n2024-01-03,17.1,59.9\n"
    assert pasted(tmp_path, content, "replay")[1] == [
        ([[[17.2], [59.8]], [[17.1], [59.9]]], ("T", "KO"), None)
    ]


def test_minimize_says_that_whole_numbers_are_objectives(tmp_path):
    content = "plan,rate,price\nnone,0.5,0\nsome,0.25,400\n"
    assert read(tmp_path, content, minimize="price")[0] == [[0.5, 0], [0.25, -400]]
    assert read(tmp_path, content, minimize=True)[0] == [[0.5, 0], [0.75, -400]]

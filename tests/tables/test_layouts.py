"""Which column plays which part, in each kind of table."""

import pytest

from tests.tables.reading import read, refusal

TRIAL = """arm,first,second,titre,cost,risk
1,A,low,9.5,30.5,0.25
2,A,high,10.25,80,0.5
3,B,low,7.5,10,0.125
"""
LOG = "user_id,date,group,won,spent\n17,2024-01-02,Red,1,2.5\n5,2024-01-02,blue,0,0\n9,2024-01-03,red ,0,7\n"
ROUNDS = [[[0.1, 5.5], [0.2, 8]], [[0.3, 3], [0.4, 1]]]


def test_words_name_the_arms_and_their_numbers_are_no_objective(tmp_path):
    assert read(tmp_path, TRIAL) == (
        [[9.5, 30.5, 0.25], [10.25, 80, 0.5], [7.5, 10, 0.125]],
        ("A, low", "A, high", "B, low"),
        ("titre", "cost", "risk"),
    )


def test_arm_columns_and_minimize_ignore_case_and_spaces(tmp_path):
    assert read(tmp_path, TRIAL, arm="Arm", columns=[" RISK", "cost", 3], minimize=["Cost", "risk"]) == (
        [[0.75, -30.5, 9.5], [0.5, -80, 10.25], [0.875, -10, 7.5]],
        ("1", "2", "3"),
        ("risk", "cost", "titre"),
    )


@pytest.mark.parametrize("header", ["", "#", "ID", "No.", "index", "Unnamed: 0", "user_id"])
def test_named_row_numbers_are_skipped(tmp_path, header):
    assert read(tmp_path, f"{header},a\n0,0.5\n1,0.25\n") == ([[0.5], [0.25]], None, ("a",))


def test_zeros_and_ones_are_not_row_numbers(tmp_path):
    assert read(tmp_path, "a,b\n0,1\n1,0\n")[0] == [[0, 1], [1, 0]]


def test_observations_are_grouped_by_arm(tmp_path):
    expected = ([[[1, 2.5], [0, 7]], [[0, 0]]], ("Red", "blue"), ("won", "spent"))
    assert read(tmp_path, LOG, "empirical") == expected


def test_numbered_arms_follow_their_numbers(tmp_path):
    content = "dose,a\n10,0.1\n2,0.2\n10.0,0.3\n"
    assert read(tmp_path, content, "empirical", arm="dose")[:2] == ([[[0.2]], [[0.1], [0.3]]], ("2", "10"))


def test_long_identifiers_and_accents_are_compared_as_text(tmp_path):
    content = f"arm,a\n{2**60},0.1\n{2**60 + 1},0.2\n{2**60},0.3\n"
    assert read(tmp_path, content, "empirical")[0] == [[[0.1], [0.3]], [[0.2]]]
    assert read(tmp_path, "arm,a\nZoë,0.1\nAl,0.2\nZoe\u0308,0.3\n", "empirical")[1] == ("Zoë", "Al")


@pytest.mark.parametrize(
    ("content", "parameters"),
    [
        ("round,arm,a,b\n1,x,0.1,5.5\n1,y,0.2,8\n2,x,0.3,3\n2,y,0.4,1\n", {}),
        ("t,ad,a,b\n10,x,0.3,3\n9,y,0.2,8\n10,y,0.4,1\n9,x,0.1,5.5\n", {}),
        (
            "when,ad,a,b\n2024-02-01,x,0.3,3\n2024-02-01,y,0.4,1\n2024-01-31,x,0.1,5.5\n2024-01-31,y,0.2,8\n",
            {},
        ),
        ("month,ad,a,b\nMay,x,0.1,5.5\nJune,x,0.3,3\nMay,y,0.2,8\nJune,y,0.4,1\n", {"round": "month"}),
        ("arm,a,b\nx,0.1,5.5\nx,0.3,3\ny,0.2,8\ny,0.4,1\n", {}),
    ],
)
def test_a_row_for_each_round_and_arm(tmp_path, content, parameters):
    assert read(tmp_path, content, "replay", **parameters) == (ROUNDS, ("x", "y"), ("a", "b"))


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n0.1,0.2\n0.3,0.4\n",
        "Round,x,y\n2,0.3,0.4\n1,0.1,0.2\n",
        "date,x,y,note\n31/01/2024,0.1,0.2,ok\n01/02/2024,0.3,0.4,ok\n",
    ],
)
def test_a_column_for_each_arm(tmp_path, content):
    assert read(tmp_path, content, "replay") == ([[[0.1], [0.2]], [[0.3], [0.4]]], ("x", "y"), None)


def test_arms_in_columns_are_flipped_alike(tmp_path):
    assert read(tmp_path, "x,y\n0.5,7.5\n", "replay", minimize=True)[0] == [[[-0.5], [-7.5]]]


@pytest.mark.parametrize(
    ("name", "content", "parameters", "message"),
    [
        ("stochastic", TRIAL, {"noise": "bernoulli"}, "data.csv: means[0][0] is 9.5"),
        (
            "stochastic",
            TRIAL,
            {"columns": ["titer"]},
            "asks for the column 'titer', but the columns are 'arm',",
        ),
        ("stochastic", TRIAL, {"columns": ["cost", "cost"]}, "repeats a column"),
        ("stochastic", TRIAL, {"columns": ["first"]}, "row 2, column 'first' holds 'A'"),
        ("stochastic", TRIAL, {"columns": []}, "give a column"),
        ("stochastic", TRIAL, {"columns": "cost", "minimize": "risk"}, "'risk', which is not an objective"),
        ("stochastic", TRIAL, {"arm": "first"}, "rows 2 and 3 are the same arm"),
        ("stochastic", TRIAL, {"means": [0, 1]}, "only one of"),
        (
            "replay",
            "round,arm,a\n1,x,0.1\n1,y,0.2\n2,y,0.3\n",
            {},
            "the round of row 4 has no row for the arm 'x'",
        ),
        ("replay", "arm,a\nx,0.1\ny,0.2\nx,0.3\n", {}, "the round of row 4 has no row for the arm 'y'"),
        ("replay", "round,arm,a\n1,x,0.1\n1,y,0.2\n1,x,0.3\n", {}, "rows 2 and 4 are the same round and arm"),
        ("replay", "round,arm,a\n1,x,0.1\n,y,0.2\n", {}, "row 3, column 'round' is empty"),
        ("replay", "x_a,x_b,y_a,y_b\n0.1,0.2,0.3,0.4\n", {}, "pairs of an arm and an objective"),
        ("replay", "x,y\n0.1,0.2\n", {"minimize": "x"}, "`minimize: true`"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, name, content, parameters, message):
    assert message in refusal(tmp_path, content, name, **parameters)


def test_times_with_offsets_are_played_in_order(tmp_path):
    times = ["2024-10-27 02:10:00+01:00", "2024-10-27 02:40:00+02:00", "2024-10-26T23:00:00Z"]
    content = "when,a,b\n" + "".join(f"{time},0.{place},0.5\n" for place, time in enumerate(times))
    assert [row[0] for row in read(tmp_path, content, "replay")[0]] == [[0.2], [0.1], [0.0]]
    assert "not a date" in refusal(tmp_path, content.replace("10-26", "13-26"), "replay")


@pytest.mark.parametrize(
    "content",
    [
        "Time (s),a,b\n0.5,0.1,0.2\n1.5,0.3,0.4\n",
        "Time (s),arm,gain\n0.5,a,0.1\n0.5,b,0.2\n1.5,a,0.3\n1.5,b,0.4\n",
        "Time (s),arm,gain\n10,a,0.1\n10,b,0.2\n20,a,0.3\n20,b,0.4\n",
    ],
)
def test_a_clock_is_not_taken_for_a_reward(tmp_path, content):
    assert "'Time (s)' may give the order of the rounds" in refusal(tmp_path, content, "replay")
    assert read(tmp_path, content, "replay", round="time (s)")[0] == [[[0.1], [0.2]], [[0.3], [0.4]]]


def test_a_time_that_differs_between_arms_is_an_objective(tmp_path):
    content = "arm,time\na,0.1\nb,0.2\na,0.3\nb,0.4\n"
    assert read(tmp_path, content, "replay")[0] == [[[0.1], [0.2]], [[0.3], [0.4]]]


@pytest.mark.parametrize("header", ["user", "Trial", "year", "timestamp"])
def test_who_and_when_are_no_objectives(tmp_path, header):
    content = f"{header},arm,won\n17,a,1\n4,b,0\n9,a,0\n"
    assert read(tmp_path, content, "empirical") == ([[[1], [0]], [[0]]], ("a", "b"), ("won",))


def test_a_plain_row_count_is_skipped_unless_all_columns_are_wanted(tmp_path):
    content = "lfd,a\n1,0.5\n2,0.25\n3,0.1\n"
    assert read(tmp_path, content)[2] == ("a",)
    assert read(tmp_path, content, columns="all")[2] == ("lfd", "a")


def test_observations_with_a_column_for_each_arm(tmp_path):
    clicks = ([[[1], [0], [0], [1]], [[0], [0], [1], [1]]], ("Ad 1", "Ad 2"), None)
    assert read(tmp_path, "Ad 1,Ad 2\n1,0\n0,0\n0,1\n1,1\n", "empirical") == clicks
    uneven = "control,drug\n1.5,2.5\n1.25,\n"
    assert read(tmp_path, uneven, "empirical")[0] == [[[1.5], [1.25]], [[2.5]]]


def test_an_arm_may_be_called_mean(tmp_path):
    content = "method,a,b\nmax,0.5,0.9\nfirst,0.7,0.6\nmean,0.8,0.2\n"
    assert read(tmp_path, content, arm="method")[1] == ("max", "first", "mean")


@pytest.mark.parametrize(
    "content",
    ["ad,a,b\nred,0.9,0.1\nblue,0.1,0.9\ngrey,0.5,0.5\n", "ad,a\nred,0.1\nblue,0.2\ngrey,0.3\n"],
)
def test_a_third_arm_may_be_the_mean_or_the_sum_of_two(tmp_path, content):
    assert read(tmp_path, content)[1] == ("red", "blue", "grey")


def test_lettered_columns_are_arms(tmp_path):
    assert read(tmp_path, "A,B\n1,0\n0,0\n0,1\n1,1\n", "empirical")[1] == ("A", "B")


def test_numbered_rounds_may_share_a_date(tmp_path):
    content = "round,date,x,y\n2,2024-01-31,0.3,0.4\n1,2024-01-31,0.1,0.2\n3,2024-02-01,0.5,0.6\n"
    assert [rewards[0] for rewards in read(tmp_path, content, "replay")[0]] == [[0.1], [0.3], [0.5]]


def test_percent_and_thousands_are_exact(tmp_path):
    content = 'model,rate,size\nsmall,12.5%,305.08\nlarge,40.1%,"1,014.45"\n'
    assert read(tmp_path, content)[0] == [[0.125, 305.08], [0.401, 1014.45]]


@pytest.mark.parametrize(
    "dates",
    [
        ("02/14/2024", "02/13/2024", "01/31/2024"),
        ("01/02/2024", "31/01/2024", "02/01/2024"),
        ("01/03/2024", "01/02/2024", "01/01/2024"),  # one order, whichever comes first
        ("1.2.2024", "31.1.2024", "5.12.2023"),
        ("2/1/24", "1/31/24", "12/31/23"),
        ("1/2/01", "31/12/99", "30/12/99"),
        ("Thu 01/02/2024", "Wed 10/01/2024", "Sun 31/12/2023"),
        ("10:00 01/02/2024", "10:00 31/01/2024", "9:30 02/01/2024"),
        ("01. 02. 2024", "31. 01. 2024", "02. 01. 2024"),
        ("01 02 2024", "31 01 2024", "02 01 2024"),
        ("2024/2/1", "2024/1/12", "2024/1/2"),
        ("Feb 1, 2024", "Jan 31, 2024", "Dec 5, 2023"),
        ("1-Feb-24", "31-Jan-24", "5-Dec-23"),
        ("Feb-24", "Jan-24", "Dec-23"),
        ("February 2024", "January 2024", "December 2023"),
        ("2024-02", "2024-01", "2023-12"),
        ("02.2024", "01.2024", "12.2023"),
        ("Q2 2024", "Q1 2024", "Q4 2023"),
        ("2024-W10", "2024-W09", "2023-W52"),
        ("20240201", "20240131", "20231231"),
        ("01022024", "31012024", "31122023"),
        ("1/31/2024 1:05 PM", "1/31/2024 9:00 AM", "1/30/2024 11:00 PM"),
    ],
    ids=lambda dates: dates[0],
)
def test_dates_newest_first_are_played_oldest_first(tmp_path, dates):
    content = "Date,a,b\n" + "".join(f'"{date}",0.{3 - row},0.5\n' for row, date in enumerate(dates))
    assert [rewards[0] for rewards in read(tmp_path, content, "replay")[0]] == [[0.1], [0.2], [0.3]]


@pytest.mark.parametrize("dates", [("1/13/68", "1/13/69", "1/13/70"), ("Jan-30", "Jan-31", "Feb-01")])
def test_dates_of_an_unknown_century_or_year_are_refused(tmp_path, dates):
    content = "date,a,b\n" + "".join(f"{date},0.1,0.5\n" for date in dates)
    assert "years in full" in refusal(tmp_path, content, "replay")


@pytest.mark.parametrize(
    "values",
    [
        (199, 499, 999),
        (0, 4.99, 9.99, 99.99),
        (-1, 0, 1, -1, 2),
        (98.5, 99, 99.9),
        (-120, -99, -80, -3),
        (99.9, 9.5, 8.1),
        (0, 0, 999),
    ],
)
def test_ordinary_values_are_not_taken_for_codes(tmp_path, values):
    assert read(tmp_path, "a\n" + "\n".join(map(str, values)))[0] == [[value] for value in values]


def test_a_code_that_is_given_is_a_gap(tmp_path):
    content = "round,arm,a\n1,x,0.1\n1,y,?\n2,x,-7\n2,y,0.2\n3,x,0.3\n3,y,0.4\n"
    assert "drop_incomplete" in refusal(tmp_path, content, "replay", missing=["?", -7])
    assert read(tmp_path, content, "replay", missing=["?", -7], drop_incomplete=True)[0] == [[[0.3], [0.4]]]


def test_the_first_column_of_rounds_is_not_the_same_as_none(tmp_path):
    content = "n,a,b\n2,0.2,0.5\n1,0.1,0.5\n"
    firsts = [read(tmp_path, content, "replay", columns=["a", "b"], round=one)[0][0][0] for one in (0, False)]
    assert firsts == [[0.1], [0.2]]


def test_a_trial_with_numbered_arms_two_columns_of_words_and_large_means(tmp_path):
    rows = [f"{k + 1},{'PQ'[k // 10]}/X,shot {k % 10},{9.5 - k / 7},{6.5 + k / 9}\n" for k in range(20)]
    means, arms, objectives = read(tmp_path, "arm,prime,booster,obj1,obj2\n" + "".join(rows))
    assert (len(means), means[0], arms[12], objectives) == (20, [9.5, 6.5], "Q/X, shot 2", ("obj1", "obj2"))

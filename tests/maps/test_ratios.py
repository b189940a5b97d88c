import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import decisionstats as dst
from data.simulate_guessing import OUTPUT, simulate
from decisionstats.maps import guesses_without_ratio

NAN = np.nan


def game(guess, **columns):
    turns = range(1, len(guess) + 1)
    return pd.DataFrame({"user": "ann", "function": "g", "iteration": turns, "guess": guess, **columns})


def split(rows, **settings):
    return dst.split_ratios(rows, **{"low": 1, "high": 10} | settings)


def assert_ratios(ds, expected):
    np.testing.assert_array_equal(dst.to_frame(ds)["ratio"], expected)


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), (" Yes", "NO"), ("y", "n"), (True, False), (1, 0)])
def test_bigger_questions(yes, no):
    question = ["bigger", "equal", "Bigger?", "bigger", ">", "=", "bigger"]
    ds = split(game([4, 9, 2, 7, 5, 6, 6], question=question, answer=[yes, no, yes, no, yes, yes, no]))
    assert_ratios(ds, [6 / 10, NAN, NAN, 3 / 6, 2 / 3, NAN, NAN])
    assert [ds.attrs[f"no_ratio_{reason}"] for reason in ("equal", "no_change", "correct", "after_end")] == [
        1
    ] * 4


@pytest.mark.parametrize("words", [("higher", "lower", "correct"), ("Too low", "too_high", "Correct!")])
def test_higher_lower_answers(words):
    higher, lower, correct = words
    assert_ratios(split(game([3, 50, 8, 5], answer=[higher, lower, lower, correct])), [0.7, NAN, 4 / 7, NAN])


@given(
    st.lists(
        st.tuples(st.integers(1, 10), st.lists(st.integers(-2, 13), min_size=1, max_size=6)),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["bigger", "higher_lower"]),
)
def test_ratios_equal_a_count_of_the_candidates(games, feedback):
    def reply(number, guess):
        return number > guess if feedback == "bigger" else np.sign(number - guess)

    expected = []
    for target, guesses in games:
        left = range(1, 11)
        for guess in guesses:
            after = [number for number in left if reply(number, guess) == reply(target, guess)]
            is_correct = feedback == "higher_lower" and guess == target
            expected.append(NAN if is_correct or len(after) == len(left) else len(after) / len(left))
            left = after
    rows = pd.concat(
        game(guesses, target=target, function=f"g{i}") for i, (target, guesses) in enumerate(games)
    )
    ds = split(rows, feedback=feedback)
    assert_ratios(ds, expected)
    assert sum(guesses_without_ratio(ds).values()) == np.isnan(expected).sum()


def test_limits_from_columns_and_other_names():
    rows = pd.concat([game([5], low=1, high=10), game([5], low=0, high=99, function="h")]).assign(secret=7)
    assert_ratios(dst.split_ratios(rows, target="secret", feedback="bigger"), [0.5, 0.94])


def test_a_missing_guess_leaves_the_range_and_a_missing_answer_comes_from_the_target():
    ds = split(game([5, NAN, 7], answer=["yes", None, None], target=[NAN, NAN, 9]))
    assert_ratios(ds, [0.5, NAN, 0.6])
    assert guesses_without_ratio(ds) == {"no guess was recorded": 1}


def test_answers_and_target_agree_and_the_input_is_left_alone(ratios):
    guesses = dst.load_dataset("guessing_simulated")
    for dropped in ("answer", "target"):
        assert split(guesses.drop_vars(dropped), high=1000)["ratio"].equals(ratios["ratio"])
    assert split(guesses.sel(user="sim02"), high=1000)["ratio"].equals(ratios["ratio"].sel(user=["sim02"]))
    assert "ratio" not in guesses
    assert "no_ratio_equal" not in guesses.attrs


def test_counts_and_maps_survive_saving(ratios, crowd, tmp_path):
    dst.save(ratios, tmp_path / "ratios.nc")
    loaded = dst.load(tmp_path / "ratios.nc")
    assert guesses_without_ratio(loaded) == guesses_without_ratio(ratios) != {}
    again = dst.decision_map(split(loaded, high=1000))
    assert again.commonness().to_dict() == crowd.commonness().to_dict()


def test_the_bundled_players_are_what_the_script_makes():
    pd.testing.assert_frame_equal(pd.read_csv(OUTPUT), simulate())


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (
            game([5, 3], answer=["yes", "no"]),
            {},
            "user 'ann', function 'g', iteration 2, guess 3.* contradicts",
        ),
        (game([5, 3], answer=["higher", "correct"]), {}, "iteration 2.*contradicts"),
        (game([10], answer=["yes"]), {}, "contradicts"),
        (game([9, 10], question=["bigger", "equal"], answer=["yes", "no"]), {}, "iteration 2.*contradicts"),
        (game([4, 4], question="equal", answer=["no", "yes"]), {}, "contradicts"),
        (game([5], answer=["no"], target=7), {}, "'ann'.*contradicts the guess and the target"),
        (game([5], answer=["high"]), {}, "'high' is not known"),
        (game([5], answer=["yes"]), {"feedback": "higher_lower"}, "'yes' is not known"),
        (game([5], answer=["yes"], question="smaller"), {}, "'smaller' is not known"),
        (game([5, 7], answer=["yes", None]), {}, "answer is missing"),
        (game([5, NAN], answer=["yes", "no"]), {}, "guess that is missing"),
        (game([5.5], answer=["yes"]), {}, "5.5 is not a whole number"),
        (game([5], target=7), {}, "Pass feedback="),
        (game([5], target=70), {"feedback": "bigger"}, "target 70.* lies outside"),
        (game([5, 6], target=[7, 8]), {"feedback": "bigger"}, "differs from earlier"),
        (game([5], target=7).drop(columns="iteration"), {}, "call read_decisions first"),
        (game([5]), {}, "needs the answers or the target"),
        (game([5], target=7), {"answer": "reply"}, "needs 'reply'"),
        (game([5], target=7), {"low": "low"}, "such as low=1 and high=1000"),
        (game([5], target=7), {"low": 20}, "low must be the smaller"),
        (game([5], target=7), {"high": 9.5}, "high must be a whole number"),
        (game([5], target=7), {"feedback": "warmer"}, "feedback='warmer'"),
    ],
)
def test_bad_input(rows, settings, message):
    with pytest.raises(dst.DataError, match=message):
        split(rows, **settings)


def test_games_with_lost_guesses_are_refused(ratios):
    with pytest.raises(dst.DataError, match="from its first decision"):
        split(ratios.isel(iteration=slice(1, None)), high=1000)
    with pytest.raises(dst.DataError, match="follows a gap"):
        split(ratios.where(ratios["iteration"] != 2), high=1000)

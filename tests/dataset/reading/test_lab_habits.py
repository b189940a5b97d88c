"""Simulated files with habits of real labs: keys that close screens, points in cells, JSON saved as text."""

import json

import pandas as pd
import pytest

import decisionstats as dst

pytestmark = pytest.mark.filterwarnings("ignore:Left out")
KEYS, REWARDS = list("fjjffj"), [1, 5, 0, 2, 7, 3]
FIELD = {"bounds": [(0, 10)] * 2}


def read_screens(screens, **settings):
    table = pd.DataFrame([{"trial_type": "html-keyboard-response"} | screen for screen in screens])
    table = table.assign(user="a", trial_index=range(len(table)))
    return dst.to_frame(dst.read_decisions(table, iteration="trial_index", choice="response", **settings))


def trials(closing_keys, **on_choice):
    for key, reward, closing in zip(KEYS, REWARDS, closing_keys, strict=True):
        yield {"task": "choice", "response": key} | on_choice
        yield {"task": "feedback", "response": closing, "score": reward}


def test_the_key_that_closes_feedback_is_no_choice():
    table = read_screens([{"response": "enter"}, *trials(["enter"] * 6)])
    assert (table["choice"].tolist(), table["score"].tolist()) == (KEYS, REWARDS)


def test_feedback_on_a_missed_first_trial_does_not_go_to_the_instructions():
    missed = [{"response": "enter"}, {"response": None}, {"score": 0}]
    table = read_screens([*missed, *trials([None] * 6)])
    assert (table["choice"].tolist(), table["score"].tolist()) == (KEYS, REWARDS)


@pytest.mark.parametrize("screens", [trials("abcabc"), trials(["enter"] * 6, score=1)])
def test_choices_that_cannot_be_told_from_other_responses_are_refused(screens):
    with pytest.raises(dst.DataError, match="in turn"):
        read_screens(screens)


def test_instructions_and_surveys_are_no_choices():
    framing = [{"trial_type": kind, "response": "ok"} for kind in ("instructions", "survey-text")]
    choices = [{"response": key, "stimulus": "F or J?"} for key in KEYS]
    assert read_screens([*framing, *choices])["choice"].tolist() == KEYS


@pytest.mark.parametrize(
    ("on_break", "on_choice"),
    [
        ({}, {}),
        ({"stimulus": "Press any key"}, {"stimulus": "F or J?"}),
        ({"stimulus": "Press any key", "task": "bandit"}, {"stimulus": "F or J?", "task": "bandit"}),
        ({"stimulus": "same"}, {"stimulus": "same", "task": "choice"}),
        ({"trial_type": "html-button-response"}, {}),
    ],
)
def test_a_key_that_ends_a_break_never_passes_for_a_choice(on_break, on_choice):
    choices = [{"response": key} | on_choice for key in KEYS]
    with pytest.raises(dst.DataError, match="response to every screen"):
        read_screens([*choices[:3], {"response": "f"} | on_break, *choices[3:]])


def test_a_label_that_only_the_choices_have_sets_them_apart():
    choices = [{"response": key, "task": "choice", "stimulus": f"trial {i}"} for i, key in enumerate(KEYS)]
    assert read_screens([{"task": "fixation"}, *choices])["choice"].tolist() == KEYS


@pytest.mark.parametrize(
    "rows",
    [
        [{"click": "[1, 2]", "score": 5}, {"click": "[3, 4]", "score": 6}],
        [{"click": "[[1, 2], [3, 4]]", "score": "[5, 6]"}],
        [{"data": [{"click": [1, 2], "score": 5}, {"click": [3, 4], "score": 6}]}],
    ],
)
def test_a_click_in_one_cell(rows):
    ds = dst.read_decisions(pd.DataFrame(rows), user=None, iteration=None, location="click", **FIELD)
    assert dst.to_frame(ds)[["click_1", "click_2", "score"]].to_numpy().tolist() == [[1, 2, 5], [3, 4, 6]]


def test_a_point_with_too_many_axes_is_refused():
    table = pd.DataFrame({"user": "a", "iteration": [1], "click": "[1, 2, 3]", "score": 1})
    with pytest.raises(dst.DataError, match="no point on the 2 axes"):
        dst.read_decisions(table, location="click", **FIELD)


def test_a_click_is_not_mixed_with_the_track_of_the_mouse():
    point = {"x": 1, "y": 2}
    table = pd.DataFrame([{"user": "a", "click": point, "mouse": [point] * 3, "score": 1}])
    with pytest.raises(dst.DataError, match=r"click\.x"):
        dst.read_decisions(table, location=["x", "y"], **FIELD)


def test_an_array_that_one_person_lacks_still_follows_the_decisions():
    table = pd.DataFrame({"user": ["a", "b"], "score": "[1, 2]", "rt": ["[5, 6]", None]})
    assert dst.to_frame(dst.read_decisions(table))["rt"].fillna(0).tolist() == [5, 6, 0, 0]


def test_json_saved_as_text(tmp_path):
    for user in "ab":
        (tmp_path / f"{user}.txt").write_text(json.dumps([{"user": user, "iteration": 1, "score": 3}]))
    assert dst.read_decisions(tmp_path / "a.txt")["score"].item() == 3
    assert dst.read_decisions(tmp_path)["user"].to_numpy().tolist() == ["a", "b"]


def test_a_saved_study_remembers_what_its_score_was_called(tmp_path):
    ds = dst.read_decisions(pd.DataFrame({"user": ["a", "b"], "iteration": 1, "z": [1, 2]}), score="z")
    dst.save(dst.add_history(ds), tmp_path / "study.nc")
    with pytest.raises(dst.FormulaError, match="z is now score"):
        dst.summarize("z ~ 1", dst.load(tmp_path / "study.nc"))


def test_a_word_among_ages_is_named(tmp_path):
    ages = [21, 34, "31 years", 45, 52, 28, 60]
    table = pd.DataFrame({"user": list("abcdefg"), "iteration": 1, "score": 1, "age": ages})
    table.assign(group=[1, 2, 1, 2, 1, 2, "pilot"]).to_csv(tmp_path / "study.csv", index=False)
    with pytest.warns(
        dst.DecisionStatsWarning, match=r"'age' is kept as text.* row 4 \('31 years'"
    ) as caught:
        dst.read_decisions(tmp_path / "study.csv")
    assert [warning.message.note.kind for warning in caught] == ["stray_text"]


@pytest.mark.parametrize("names", [None, ["iteration", "score", "stimulus"]])
@pytest.mark.parametrize("between", ["", "\n"])
def test_cells_of_several_lines_stay_with_their_files(tmp_path, names, between):
    header, scores = "" if names else "iteration,score,stimulus\n", {"a": [1, 2], "b": [3], "c": [4, 5, 6]}
    for user, own in scores.items():
        rows = (f'{i},{score},"{"line" + chr(10) * score}"\n' for i, score in enumerate(own, 1))
        (tmp_path / f"{user}.csv").write_text(header + between.join(rows) + "\n")
    table = dst.to_frame(dst.read_decisions(tmp_path, names=names))
    assert table.groupby("user")["score"].agg(list).to_dict() == scores
    (tmp_path / "c.csv").write_text(header + '1,4,"two\nlines"\n2,low,\n')
    with pytest.raises(dst.DataError, match=f"row {2 if names else 3} of c.csv"):
        dst.read_decisions(tmp_path, names=names)

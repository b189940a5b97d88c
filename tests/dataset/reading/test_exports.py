"""Simulated files in the layouts of jsPsych, PsychoPy and Gorilla, and names that change on reading."""

import pandas as pd
import pytest

import decisionstats as dst

JSPSYCH = """"rt","stimulus","response","trial_type","trial_index","user","round","x","score"
"900","<p>Welcome,
press ""go""</p>","0","html-button-response","0","a","","",""
"410","","null","canvas-click","1","a","1","0.1","5"
"null","+","null","html-keyboard-response","2","a","1","",""
"380","","null","canvas-click","3","a","1","0.2","6"
"700","<p>Next round</p>","0","html-button-response","4","a","","",""
"300","","null","canvas-click","5","a","2","0.3","7"
"""
PSYCHOPY = """\ufeffblocks.thisN,trials.thisN,mouse.x,mouse.time,points,level,rating,participant,
,,,,,,,a,
0,0,[0.1],[0.5],5,,,a,
0,1,[np.float64(0.2)],[0.6],6,,,a,
0,,,,,easy,4,a,
1,0,[0.3],[0.7],7,,,a,
1,,,,,hard,2,a,
"""
PSYCHOPY_SCORED_OUTSIDE = """clicks.thisN,trials.thisN,mouse.x,points,participant,
0,0,[],,a,
1,0,[0.1],,a,
,0,,5,a,
0,1,[0.2],,a,
,1,,6,a,
"""
GORILLA = """Event Index,Participant Private ID,Trial Number,Zone Type,Response,reward
1,77,BEGIN TASK,,,
2,77,1,continue_button,Next,
3,77,1,fixation,,1
4,77,1,response_button_text,left,1
5,77,2,fixation,,0
6,77,2,response_button_text,right,0
7,77,END TASK,,,
END OF FILE"""
CLICKS = {"location": "x", "bounds": [(0, 1)]}
MOUSE = {"user": "participant", "location": "mouse.x", "score": "points", "bounds": [(0, 1)]}


@pytest.fixture
def read(tmp_path):
    def read(text, left_out, **settings):
        (tmp_path / "export.csv").write_text(text, "utf-8")
        with pytest.warns(dst.DecisionStatsWarning, match=f": {left_out} rows? without a decision") as caught:
            ds = dst.read_decisions(tmp_path / "export.csv", **settings)
        assert len(caught) == 1
        return ds

    return read


def rows(ds, *columns):
    return dst.to_frame(ds)[["function", "iteration", *columns]].to_numpy().tolist()


@pytest.mark.parametrize("iteration", ["trial_index", None])
def test_jspsych_screens_are_no_gaps(read, iteration):
    ds = read(JSPSYCH, 3, function="round", iteration=iteration, **CLICKS)
    assert rows(ds, "x", "score") == [["1", 1, 0.1, 5], ["1", 2, 0.2, 6], ["2", 1, 0.3, 7]]


def test_five_clicks_after_an_instruction_screen_give_two_labels(read):
    text = "user,trial_index,x,score\na,0,,\n" + "".join(f"a,{i},0.{i},{i % 3}\n" for i in range(1, 6))
    assert dst.label_pareto(read(text, 1, iteration="trial_index", **CLICKS)).pareto.count() == 2


def test_a_score_on_the_feedback_screen_belongs_to_the_click_before(read):
    text = "user,trial_type,trial_index,x,score\na,c,0,0.1,\na,f,1,,5\na,c,2,0.2,\n"
    text += "b,f,0,,9\nb,c,1,0.3,\nb,f,2,,7\n"
    scores = read(text, 3, iteration="trial_index", **CLICKS).score
    assert scores.fillna(-1).values.tolist() == [[[5, -1]], [[7, -1]]]


def test_the_id_may_be_the_answer_to_a_survey(read):
    text = 'trial_type,trial_index,response,reward\nsurvey-text,0,"{""pid"":""p7""}",\nkey,1,f,3\nkey,2,j,4\n'
    ds = read(text, 1, user="pid", iteration="trial_index", choice="response", score="reward")
    assert rows(ds, "user", "choice") == [["1", 1, "p7", "f"], ["1", 2, "p7", "j"]]


def test_a_click_whose_score_was_lost_stays_a_gap(tmp_path):
    (tmp_path / "export.csv").write_text(JSPSYCH.replace('"0.1","5"', '"0.1",""'))
    with pytest.warns(dst.DecisionStatsWarning) as caught:
        dst.read_decisions(tmp_path / "export.csv", function="round", iteration="trial_index", **CLICKS)
    assert [warning.message.note.kind for warning in caught] == ["left_out", "gap"]


@pytest.mark.parametrize(
    ("function", "names"), [("blocks.thisN", "001"), ("level", ["easy", "easy", "hard"])]
)
def test_psychopy_loops_give_one_row_a_decision(read, function, names):
    ds = read(PSYCHOPY, 3, function=function, iteration="trials.thisN", **MOUSE)
    expected = [[1, 0.1, 0.5, 5, 4], [2, 0.2, 0.6, 6, 4], [1, 0.3, 0.7, 7, 2]]
    found = rows(ds, "mouse.x", "mouse.time", "score", "rating")
    assert found == [[name, *row] for name, row in zip(names, expected, strict=True)]


def test_psychopy_may_write_the_score_in_the_outer_loop(read):
    ds = read(PSYCHOPY_SCORED_OUTSIDE, 3, iteration="trials.thisN", **MOUSE)
    assert rows(ds, "mouse.x", "score") == [["1", 1, 0.1, 5], ["1", 2, 0.2, 6]]


@pytest.mark.parametrize("iteration", ["Trial Number", "Event Index", None])
def test_gorilla_markers_and_zones_are_left_out_and_counted(read, iteration):
    ds = read(
        GORILLA, 6, user="Participant Private ID", iteration=iteration, choice="Response", score="reward"
    )
    assert rows(ds, "choice", "score") == [["1", 1, "left", 1], ["1", 2, "right", 0]]
    assert ds.option.values.tolist() == ["left", "right"]


@pytest.mark.parametrize("iteration", ["trial", None])
def test_markers_around_a_plain_table(read, iteration):
    text = "user,trial,x,score\na,BEGIN TASK,,\na,1,0.1,5\na,2,0.2,6\nEND OF FILE\n"
    assert rows(read(text, 2, iteration=iteration, **CLICKS), "score") == [["1", 1, 5], ["1", 2, 6]]


def test_a_bandit_has_a_history_and_summaries():
    bandit = pd.DataFrame(
        {
            "subject": list("aabb"),
            "block": 1,
            "trial": [1, 2] * 2,
            "choice": [1, 2, 2, 2],
            "reward": [4, 0, 2, 1],
        }
    )
    parts = {"user": "subject", "function": "block", "iteration": "trial", "score": "reward"}
    ds = dst.add_history(dst.read_decisions(bandit, choice="choice", **parts))
    assert ds.acr.sel(iteration=2).values.ravel().tolist() == [4, 2]
    assert dst.summarize("score ~ iteration", ds).tidy()["estimate"].tolist() == [3, 0.5]
    with pytest.raises((dst.DataError, dst.FormulaError), match="reward is now score"):
        dst.glm("reward ~ iteration", ds)
    with pytest.raises((dst.DataError, dst.FormulaError), match=r"trial\W* is now \W*iteration"):
        dst.summarize("score ~ trial", ds)


def test_a_name_never_changes_its_meaning_in_silence():
    table = pd.DataFrame({"user": "a", "iteration": [1, 2], "z": [1, 2], "score": [8, 9], "best": [3, 4]})
    with pytest.warns(dst.DecisionStatsWarning, match="'score' is kept as 'score_original'"):
        ds = dst.read_decisions(table, score="z")
    with pytest.warns(dst.DecisionStatsWarning, match="'best' is kept as 'best_original'"):
        kept = dst.to_frame(dst.add_history(ds))
    assert kept[["score_original", "best_original"]].to_numpy().tolist() == [[8, 3], [9, 4]]

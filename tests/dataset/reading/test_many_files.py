"""One file a person, files without a header, and a table of people."""

import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import decisionstats as dst

STUDY = pd.DataFrame(
    {
        "user": np.repeat(["p1", "p2", "p10"], 2),
        "iteration": [1, 2] * 3,
        "score": [0.5, 1.25, 2, 3.5, 1234.5, 5],
        "said": list("abcdef"),
    }
)
PEOPLE = pd.DataFrame({"User": ["p10", "p1", "p2"], "age": [30, 41, 52], "patient": [True, False, True]})


def write(folder, study=STUDY, name="{}.csv", drop=(), **settings):
    for user, rows in study.groupby("user"):
        path = folder / name.format(user)
        path.parent.mkdir(exist_ok=True)
        rows.drop(columns=list(drop)).to_csv(path, index=False, **settings)


def assert_whole(source, **settings):
    xr.testing.assert_identical(dst.read_decisions(source, **settings), dst.read_decisions(STUDY))


@pytest.mark.parametrize("drop", [[], ["user"]])
def test_a_folder_a_pattern_and_a_list_are_one_study(tmp_path, drop):
    write(tmp_path, drop=drop)
    files = sorted(tmp_path.iterdir())
    for name in ("README.txt", "p1.log", "._p1.csv", "~$p1.xlsx"):
        (tmp_path / name).write_text("not data")
    for source in (tmp_path, str(tmp_path / "p*.csv"), files, [*files, files[0]]):
        assert_whole(source)


@pytest.mark.parametrize(
    ("name", "pattern"), [("sub-{}_v2.csv", "sub-{user}_*.csv"), ("{}/data.csv", "**/*.csv")]
)
def test_the_id_may_be_part_of_the_path(tmp_path, name, pattern):
    write(tmp_path, name=name, drop=["user"])
    assert_whole(tmp_path / pattern)


def test_files_may_differ_in_form(tmp_path):
    STUDY[:2].rename(columns=str.upper).to_csv(tmp_path / "b.csv", sep=";", decimal=",", index=False)
    STUDY[2:3].to_excel(tmp_path / "c.xlsx", index=False)
    STUDY[3:4].to_json(tmp_path / "d.json", orient="records")
    text = "Title\n" + STUDY[4:].iloc[:, ::-1].to_csv(index=False).rstrip()
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    assert_whole(tmp_path)


def test_one_files_thousands_are_not_read_by_anothers_decimal_point(tmp_path):
    (tmp_path / "a.csv").write_text("iteration,score,rt\n1,0.5,410\n")
    (tmp_path / "b.csv").write_text("iteration;score;rt\n1;0,5;1.290\n")
    with pytest.raises(dst.DataError, match=r"'rt' of b\.csv holds '1\.290'"):
        dst.read_decisions(tmp_path)


def test_line_breaks_in_cells_do_not_move_rows_to_another_person(tmp_path):
    study = STUDY.assign(said=["a\nb\nc", *"bcdef"])
    write(tmp_path, study, drop=["user"])
    xr.testing.assert_identical(dst.read_decisions(tmp_path), dst.read_decisions(study))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3.5", "high", r"number in row 3 of p2.csv \('high'\)"),
        ("3.5", "3,5", "Row 3 of p2.csv has more cells"),
        (",d\n", "", "p2.csv is cut short"),
        (",c", ',"c', "line 2 of p2.csv is never closed"),
        ("score", "points", "no column 'score' in p2.csv"),
        ("p2", "p1", "rows 2 of p1.csv, 2 of p2.csv"),
    ],
)
def test_errors_name_the_file(tmp_path, old, new, message):
    write(tmp_path, lineterminator="\n")
    (tmp_path / "p2.csv").write_text((tmp_path / "p2.csv").read_text().replace(old, new))
    with pytest.raises(dst.DataError, match=message):
        dst.read_decisions(tmp_path)


def test_sessions_do_not_pass_for_people_nor_copies_for_more_decisions(tmp_path):
    write(tmp_path, STUDY.assign(subject=[1, 1, 1, 1, 2, 2]), drop=["user"])
    with pytest.raises(dst.DataError, match="user='subject', or user='file'"):
        dst.read_decisions(tmp_path)
    with pytest.raises(dst.DataError, match=r"earlier file goes on in rows 2 of p2\.csv"):
        dst.read_decisions(tmp_path, user="subject", iteration=None)
    assert dst.read_decisions(tmp_path, user="subject", function="file").sizes["function"] == 3


@pytest.mark.parametrize(("source", "message"), [("", "holds no tables"), ("*.csv", "No file matches")])
def test_no_files_are_an_error(tmp_path, source, message):
    with pytest.raises(dst.DataError, match=message):
        dst.read_decisions(tmp_path / source)


def test_files_without_a_header(tmp_path):
    write(tmp_path, header=False)
    assert_whole(tmp_path, names=list(STUDY))
    STUDY.to_excel(tmp_path / "all.xlsx", header=False, index=False)
    assert_whole(tmp_path / "all.xlsx", names=list(STUDY))
    for name in ("p1.csv", "all.xlsx"):
        with pytest.raises(dst.DataError, match=rf"{name} seems to have no header.*names="):
            dst.read_decisions(tmp_path / name)
        with pytest.raises(dst.DataError, match=f"3 names, but {name} has 4"):
            dst.read_decisions(tmp_path / name, names=list(STUDY)[:3])


def test_people_are_joined_as_if_they_were_in_the_table(tmp_path):
    expected = dst.read_decisions(STUDY.merge(PEOPLE.rename(columns={"User": "user"})))
    write(tmp_path, drop=["user"])
    PEOPLE.rename(columns={"User": "participant"}).to_csv(tmp_path / "people.csv", sep=";")
    xr.testing.assert_identical(dst.read_decisions(tmp_path, people=tmp_path / "people.csv"), expected)
    xr.testing.assert_identical(dst.read_decisions(STUDY, people=PEOPLE), expected)


def test_unmatched_people_are_named():
    with pytest.warns(dst.DecisionStatsWarning) as caught:
        ds = dst.read_decisions(STUDY, people=PEOPLE.assign(User=["p10", "p01", "p2"]))
    assert ["'p1'" in str(caught[0].message), "'p01'" in str(caught[1].message)] == [True, True]
    np.testing.assert_equal(ds.age.values, [np.nan, 52, 30])


@pytest.mark.parametrize(
    ("people", "message"),
    [
        (PEOPLE.assign(User=["p1", "p1", "p2"]), r"repeated in rows 0 \('p1'\), 1"),
        (PEOPLE.assign(User=[10, 1, 2]), "No id in people="),
        (PEOPLE.drop(columns="User"), "people=: There is no column 'user'"),
        (PEOPLE.assign(said="a"), "'said' is in the study and in people="),
    ],
)
def test_a_table_of_people_that_does_not_fit_is_refused(people, message):
    with pytest.raises(dst.DataError, match=message):
        dst.read_decisions(STUDY, people=people)


def test_a_real_study_as_one_file_a_person(real_data, tmp_path):
    study = pd.read_csv(real_data / "cognitivemaps" / "cognitivemaps_long.csv").rename(columns={"id": "user"})
    write(tmp_path, study, drop=["user"])
    parts = {"function": ["context", "round"], "iteration": "trial", "location": ["x", "y"], "score": "z"}
    ds = dst.read_decisions(tmp_path, **parts, bounds=[(0, 7)] * 2)
    xr.testing.assert_identical(ds, dst.load_dataset("cognitivemaps").drop_attrs(deep=False))

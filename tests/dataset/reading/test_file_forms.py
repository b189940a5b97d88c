import gzip

import pandas as pd
import polars as pl
import pytest
import xarray as xr

import decisionstats as dst
from decisionstats.dataset.reading.files import delimited

CLEAN = """user,function,iteration,x,score,rt
007,é,1,0.25,1234.5,0.5
007,é,2,0.5,-2.125,
7,é,1,0.75,3.0,1.5
NA,é,1,1.0,0.001,2.25
"""
FRAME = pd.DataFrame(
    {
        "user": ["007", "007", "7", "NA"],
        "function": "é",
        "iteration": [1, 2, 1, 1],
        "x": [0.25, 0.5, 0.75, 1],
        "score": [1234.5, -2.125, 3, 0.001],
        "rt": [0.5, None, 1.5, 2.25],
    }
)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
MISSING = ["NA", "NaN", "#N/A", "null", "None", ".", "-"]
TEXTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "decimal commas and thousands": GERMAN.replace("1234,5", "1.234,5"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "separator hint": "sep=;\n" + GERMAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title": "Study 2, wave 1\nExported today,,,,,\n\n" + CLEAN,
    "repeated header": "".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "R write.csv": '"",' + HEADER + "".join(f'"{i}",{row}' for i, row in enumerate(ROWS, 1)),
    "R write.table": (
        HEADER + "".join(f'"{i}",{row}' for i, row in enumerate(ROWS, 1)).replace(",\n", ",NA\n")
    ).replace(",", " "),
    "Qualtrics": "".join([HEADER, "Who?,b,c,d,e,f\n", '"{""ImportId"":""a""}",b,c,d,e,f\n', *ROWS]),
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "letter case": CLEAN.replace("user,function,iteration,x,score", "User,FUNCTION,Iteration,X,Score"),
    "from zero": CLEAN.replace("é,1", "é,0").replace("é,2", "é,1"),
    "typographic minus": CLEAN.replace("-", "−"),
} | {f"missing as {word}": CLEAN.replace(",\n", f",{word}\n") for word in MISSING}


def read(source, **settings):
    return dst.read_decisions(source, location="x", bounds=[(0, 1)], **settings)


def assert_clean(source, **settings):
    ds = read(source, **settings)
    xr.testing.assert_identical(ds, read(FRAME))
    assert sorted(dst.to_frame(ds).fillna(-1).to_numpy().tolist()) == FRAME.fillna(-1).to_numpy().tolist()


@pytest.fixture
def written(tmp_path):
    def write(content, name="study.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", TEXTS)
def test_text_forms_give_the_clean_dataset(form, written):
    assert_clean(written(TEXTS[form]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings_give_the_clean_dataset(encoding, written):
    assert_clean(written(CLEAN.encode(encoding)))


@pytest.mark.parametrize("name", ["刘洋", "é", "Ж", "😀", "ß€"])
@pytest.mark.parametrize(
    ("stored", "named"), [("utf-8", None), ("utf-8", "utf-8-sig"), ("utf-8-sig", "utf-8")]
)
def test_valid_utf8_is_utf8(name, stored, named, written):
    path = written(f"user,iteration,x,score\n{name},1,0,1\n".encode(stored))
    assert read(path, encoding=named).user.item() == name


@pytest.mark.parametrize(
    ("stored", "named", "message"),
    [
        ("utf-16-le", None, "encoding='utf-16-le'"),
        ("cp1252", "utf-8", "can't decode"),
        ("utf-8", "x", "unknown"),
    ],
)
def test_text_that_cannot_be_decoded_is_refused(stored, named, message, written):
    with pytest.raises(dst.DataError, match=message):
        read(written(CLEAN.encode(stored)), encoding=named)


def test_other_encodings_can_be_named_and_files_compressed(written):
    assert_clean(written(CLEAN.encode("mac_roman")), encoding="mac_roman")
    assert_clean(written(gzip.compress(CLEAN.encode()), "study.csv.gz"))


WRITERS = {
    "pandas.csv": FRAME.to_csv,
    "pandas.xlsx": FRAME.to_excel,
    "lower.xlsx": lambda path: FRAME.to_excel(path, startrow=3, startcol=1, index=False),
    "pandas.parquet": FRAME.to_parquet,
    "pandas.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "pandas.json": lambda path: FRAME.to_json(path, orient="records"),
    "polars.csv": pl.from_pandas(FRAME).write_csv,
    "polars.parquet": pl.from_pandas(FRAME).write_parquet,
    "polars.ndjson": pl.from_pandas(FRAME).write_ndjson,
}


@pytest.mark.parametrize("name", WRITERS)
def test_files_from_pandas_and_polars_give_the_clean_dataset(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert_clean(tmp_path / name)


def test_the_sheet_is_found_or_asked_for(tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        pd.DataFrame({"notes": ["pilot"]}).to_excel(book, sheet_name="about")
        FRAME.to_excel(book, sheet_name="one")
        FRAME.iloc[:2].to_excel(book, sheet_name="two")
    with pytest.raises(dst.DataError, match=r"data: 'one', 'two'\. Choose one with sheet="):
        read(tmp_path / "study.xlsx")
    assert_clean(tmp_path / "study.xlsx", sheet="one")


def test_screens_without_a_decision_are_left_out_with_a_warning(written):
    with pytest.warns(dst.DecisionStatsWarning, match="Left out row 2"):
        assert_clean(written("".join([HEADER, "007,,,,,812\n", *ROWS])))


@pytest.mark.parametrize("title", ["", "Study 2\n"])
def test_a_file_of_many_blocks_is_read_as_a_short_one(title, written, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 64)
    assert_clean(written(title + CLEAN))
    with pytest.raises(dst.DataError, match=f"number in row {5 + bool(title)}"):
        read(written(title + CLEAN.replace("0.001", "low")))


def test_long_ids_in_json_are_not_rounded(written):
    lines = [f'{{"user": {10**17 + i}, "iteration": 1, "x": 0, "score": 1}}' for i in (1, 2)]
    with pytest.warns(dst.DecisionStatsWarning, match="Left out row 3"):
        ds = read(written("\n".join([*lines, '{"screen": "thanks"}']), "study.jsonl"))
    assert ds.user.values.tolist() == ["100000000000000001", "100000000000000002"]


def test_an_ambiguous_number_is_never_guessed(written):
    path = written("user;iteration;x;score\na;1;0;1,234\na;2;1;5\n")
    with pytest.raises(dst.DataError, match=r"ambiguous separator in row 2 \('1,234'\).*decimal="):
        read(path)
    assert [read(path, decimal=mark).score.values[0, 0, 0] for mark in ",."] == [1.234, 1234]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "study.csv", "is empty"),
        (HEADER, "study.csv", "no rows"),
        (CLEAN.replace("1234.5", "1234,5"), "study.csv", "Row 2 .* more cells"),
        (CLEAN.replace("1.5", '"1.5'), "study.csv", "quote .* never closed"),
        (CLEAN.replace(",0.5\n", ',"0.5\n').replace("1.5", '"1.5"'), "study.csv", "quote .* line 2"),
        (CLEAN.replace("2.25\n", '"2.2'), "study.csv", "quote .* line 5"),
        (CLEAN.removesuffix("01,2.25\n"), "study.csv", "cut short in row 5"),
        ("user,iteration,x,score\na,1,0,1,5\nb,1,1,2,5\n", "study.csv", "Row 2 .* more cells"),
        (CLEAN.replace("-2.125", "-2,125"), "study.csv", "Row 3 .* decimal comma"),
        (
            "user,iteration,x,score,note\na,1,0,1,5,\na,2,0,2,5,\na,3,1,2,\n",
            "study.csv",
            "Row 2 .* decimal comma",
        ),
        ("user,iteration,x,score\na,1,0,\n", "study.csv", "'score' is empty in every row"),
        (gzip.compress(CLEAN.encode())[:-9], "study.csv.gz", "cannot be read as a table"),
        (bytes(range(256)), "study.csv", "not text"),
        (CLEAN, "study.xlsx", "cannot be read as a workbook"),
        (CLEAN, "study.parquet", "cannot be read as a table"),
        ('{"user": 1}\n{"user":', "study.jsonl", "Line 2 .* not valid JSON"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(content, name, message, written):
    with pytest.raises(dst.DataError, match=message):
        read(written(content, name))

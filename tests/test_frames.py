import pandas
import pytest

from spacy_icdchap import code_dataframe
from spacy_icdchap.data.result_rows import COLUMNS

ANEMIA = "Discharge Diagnosis:\nIron deficiency anemia"


@pytest.mark.parametrize(
    "ids", [["007", "NA", "007"], [2**62, 5, -1], pandas.array([3, None, 1], "Int64"), pandas.Categorical(list("cab"))]
)
def test_ids_keep_their_name_values_and_type(nlp, ids):
    frame = pandas.DataFrame({"Note ID": ids, "Text": [ANEMIA, "", None]}, index=[9, 9, 2])
    before = frame.copy()
    codes = code_dataframe(frame, nlp, top=1)
    assert list(codes.columns) == ["Note ID", *list(COLUMNS)[1:]]
    pandas.testing.assert_series_equal(codes["Note ID"], frame["Note ID"].reset_index(drop=True))
    assert codes["code"].tolist() == ["D50.9", "", ""]
    assert codes["assigned"].tolist() == [True, False, False]
    assert codes["error"].notna().tolist() == [False, False, True]
    pandas.testing.assert_frame_equal(frame, before)


def test_the_index_serves_as_the_id(nlp):
    frame = pandas.DataFrame({"text": [ANEMIA]}, index=[41])
    assert code_dataframe(frame, nlp, top=1)["id"].tolist() == [41]
    named = frame.rename_axis("note_id").assign(subject_id=1)
    assert code_dataframe(named, nlp, top=1)["note_id"].tolist() == [41]


def test_a_pipeline_by_name_and_columns_by_name():
    frame = pandas.DataFrame({"key": ["a"], "words": [ANEMIA]})
    codes = code_dataframe(frame, "icd9cm", id_column="key", text_column="words")
    assert codes.loc[0, ["key", "system", "code", "chapter"]].tolist() == ["a", "icd9cm", "280.9", 4]


def test_an_empty_frame_gives_the_same_columns(nlp):
    frame = pandas.DataFrame({"id": [1], "text": [ANEMIA]})
    pandas.testing.assert_frame_equal(code_dataframe(frame[:0], nlp), code_dataframe(frame, nlp)[:0])


@pytest.mark.parametrize(
    ("columns", "options", "advice"),
    [
        (["id", "words"], {}, "text_column="),
        (["note", "summary"], {}, "text_column="),
        (["id", "text"], {"id_column": "key"}, "no column is named 'key'"),
        (["code", "text"], {"id_column": "code"}, "Rename"),
    ],
)
def test_unclear_columns_name_the_mend(nlp, columns, options, advice):
    with pytest.raises(ValueError, match=advice):
        code_dataframe(pandas.DataFrame([["a", "b"]], columns=columns), nlp, **options)

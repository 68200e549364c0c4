from pathlib import Path

import pandas
import pytest

from spacy_icdchap.data.conversion import CorpusOptions, convert
from spacy_icdchap.data.corpus import SPLITS, list_shards, read_corpus
from spacy_icdchap.data.files import InputError
from spacy_icdchap.data.label_choice import read_label_list
from spacy_icdchap.data.labelled import read_labelled
from spacy_icdchap.data.labels import LabelOptions
from spacy_icdchap.data.notes import NoteOptions

NOTES = "id,patient,text\n1,A,Hypertension.\n2,A,Anemia of blood loss.\n3,B,Low platelets.\n"
CODES = "id,code\n1,4019\n2,4019\n2,2851\n3,2875\n3,2874\n"
ICD9 = LabelOptions(system="icd9cm")


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
        return name

    write("notes.csv", NOTES), write("codes.csv", CODES)
    return write


def converted(**options):
    findings = convert(["notes.csv"], "out", ["codes.csv"], None, ICD9, CorpusOptions(**options))
    return findings, {note.id: note.codes for note in read_corpus("out")}


def joined(notes, labels=(), **options):
    found = read_labelled([notes], labels, NoteOptions(**options), ICD9)
    return {note.id: (note.text, note.codes) for note in found}


def ids_by_split():
    return {split: [n.id for n in read_corpus(f"out/{split}")] for split in SPLITS if list_shards(f"out/{split}")}


def test_reports_retired_codes_and_unmatched_ids(write):
    write("notes.csv", NOTES + "4,C,Gout.\n6,D, \n7,E,Well.\n")
    write("codes.csv", CODES + "5,2749\n6,2749\n7,\n")
    findings, codes = converted()
    assert codes == {"1": ("401.9",), "2": ("401.9", "285.1"), "3": ("287.5", "287.4"), "7": ()}
    assert findings.unknown_codes == {"287.4": 1}
    assert findings.remarks == {
        "Notes with no labels, left out": ["4"],
        "Labelled ids with no note, left out": ["5"],
        "Blank notes, left out": ["6"],
        "Notes with an empty code cell, kept as having no code": ["7"],
    }
    assert sorted(ids_by_split().values()) == [["1", "2"], ["3"], ["7"]]


def test_codes_in_the_table_of_notes(write):
    expected = {"1": ("Anemia, HTN.", ("285.9", "401.9"))}
    assert joined(write("a.csv", 'id,text,codes\n1,"Anemia, HTN.",285.9;401.9\n')) == expected
    assert joined(write("a.csv", 'id,text,code\n1,"Anemia, HTN.",285.9\n1,"Anemia, HTN.",401.9\n')) == expected
    assert joined(write("a.csv", 'id,text,code\n1,"Anemia, HTN.",285.9\n1,,401.9\n')) == expected
    unnamed = write("a.csv", "text,code\nAnemia.,285.9\nHTN.,401.9\n")
    assert list(joined(unnamed, row_ids=True).values()) == [("Anemia.", ("285.9",)), ("HTN.", ("401.9",))]


def test_two_notes_with_one_id_are_not_merged(write):
    findings = convert([write("a.csv", "id,text,code\n1,A.,042\n1,B.,486\n2,C.,486\n")], "out", label_options=ICD9)
    assert [note.id for note in read_corpus("out")] == ["2"]
    assert "another note has this id" in str(*findings.errors)


def test_an_unquoted_line_break_is_an_error_that_quotes_nothing(write):
    notes = write("a.csv", "id,text,code\n1,HIV in\nMrs Quill,042\n2,C.,486\n3,D.,486\n")
    findings = convert([notes], "out", label_options=ICD9)
    assert {note.id for note in read_corpus("out")} == {"2", "3"}
    assert "ends before its codes" in findings.lines()[0]
    assert "Quill" not in str(findings)


def test_text_files_match_by_name(write):
    write("folder/007.txt", "HIV."), write("folder/7.txt", "Pneumonia.")
    labels = write("a.csv", "file,code\n007.txt,042\n7,486\n")
    assert joined("folder", [labels]) == {"007": ("HIV.", ("042",)), "7": ("Pneumonia.", ("486",))}


@pytest.mark.parametrize(("theirs", "ours"), [("case_id", "Case ID"), ("hadm_id", "encounter_id"), ("mrn", "patient")])
def test_labels_match_the_column_that_they_name(write, theirs, ours):
    notes = write("a.csv", f"id,{ours},text\n1,2.0,HIV.\n2,1.0,Pneumonia.\n")
    labels = write("b.csv", f"{theirs},code\n2,042\n1,486\n")
    assert joined(notes, [labels]) == {"2": ("HIV.", ("042",)), "1": ("Pneumonia.", ("486",))}


def test_an_admission_gives_its_discharge_summaries_in_order(write):
    rows = "1,5,Nursing,Slept.\n10,5,Discharge summary,Second.\n9,5,Discharge summary,First.\n2,5,Radiology,Clear.\n"
    notes, labels = write("a.csv", f"row_id,hadm_id,category,text\n{rows}"), [write("b.csv", "hadm_id,code\n5,486\n")]
    assert joined(notes, labels)["5"][0] == "First.\n\nSecond."
    assert joined(notes, labels, categories=("Nursing", "Discharge summary"))["5"][0] == "Slept.\n\nFirst.\n\nSecond."


def test_no_match_stops_and_writes_nothing(write, tmp_path):
    write("codes.csv", "id,code\n001,4019\n")
    with pytest.raises(InputError, match="notes have '1', labels have '001'"):
        converted()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["codes.csv", "notes.csv"]


def test_procedures_are_not_diagnoses(write):
    procedures = [write("p.csv", "id,seq_num,icd9_code\n1,1,4019\n3,1,0040\n")]
    findings, codes = converted(procedures=procedures, label_list=write("l.txt", "code\n401.9\n40.19\n00.40\n042\n"))
    assert codes == {"1": ("401.9", "proc:40.19"), "2": ("401.9",), "3": ("proc:00.40",)}
    assert findings.remarks == {"Listed labels that no note has": ["042"]}
    with pytest.raises(InputError, match=r"line 1: 4019 could be 401\.9 or proc:40\.19"):
        converted(procedures=procedures, label_list=write("l.txt", "4019\n"), overwrite=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.csv", "Our list\r\n\r\nDescription;ICD9 Code;Notes\r\nHypertension, unspecified;401.9;2851\r\n"),
        ("l.json", '["401.9"]'),
        ("l.xlsx", None),
    ],
)
def test_a_label_list_as_people_save_it(write, name, content):
    if content is None:
        pandas.DataFrame({"count": [2851], "code": ["401.9"]}).to_excel(name, index=False)
    else:
        write(name, content)
    assert converted(label_list=name)[1] == {"1": ("401.9",), "2": ("401.9",), "3": ()}


def test_a_label_list_that_lost_zeros_is_refused(write):
    with pytest.raises(InputError, match=r"line 2: no note has 428, which may be 428\.0"):
        read_label_list(Path(write("l.txt", "401.9\n428\n")), "icd9cm", {"401.9", "428.0"})
    assert read_label_list(Path("l.txt"), "icd9cm", {"401.9", "428", "428.0"}) == {"401.9", "428"}


def test_a_list_in_another_encoding_says_so():
    Path("train.txt").write_text("4019\n", encoding="utf-16")
    for options in ({"label_list": "train.txt"}, {"splits": ["train.txt"]}):
        with pytest.raises(InputError, match="Save it as UTF-8"):
            converted(**options)


def test_prefixes():
    assert converted(prefixes=["2851", "287"])[1] == {"1": (), "2": ("285.1",), "3": ("287",)}
    assert converted(prefixes=["28"], overwrite=True)[1] == {"1": (), "2": ("285",), "3": ("287",)}
    with pytest.raises(InputError, match="starts with 'D5'"):
        converted(prefixes=["D5"], overwrite=True)


def test_caml_splits_and_the_commonest_training_labels(write):
    files = [write("train_50_hadm_ids.csv", "3\r\n"), write("dev_50_hadm_ids.csv", "1\n99\n")]
    findings, codes = converted(splits=files, top=1)
    assert ids_by_split() == {"train": ["3"], "valid": ["1"]}
    assert codes == {"3": ("287.4",), "1": ()}
    assert list(findings.remarks.values()) == [["2"], ["99"]]
    with pytest.raises(InputError, match="in both train and test"):
        converted(splits=[*files, write("test_50_hadm_ids.csv", "3\n")], overwrite=True)


@pytest.mark.parametrize("name", ["mimiciii_full_splits.feather", "train_test.csv"])
def test_a_table_of_splits(name):
    table = pandas.DataFrame({"_id": [1, 2, 3], "split": ["train", "val", "test"]})
    table.to_feather(name) if name.endswith("feather") else table.to_csv(name, index=False)
    findings, _ = converted(splits=[name])
    assert ids_by_split() == {"train": ["1"], "valid": ["2"], "test": ["3"]}
    assert findings.remarks == {"Patients in more than one split": ["A"]}

import csv
import gzip
import shutil

import pandas
import pytest

from spacy_icdchap.data.corpus import SPLITS, read_corpus
from spacy_icdchap.data.sources.named import build_corpus

NOTEEVENTS = "ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,DESCRIPTION,CGID,ISERROR,TEXT"
DISCHARGE = "note_id,subject_id,hadm_id,note_type,note_seq,charttime,storetime,text"


def write(path, header, rows):
    path.parent.mkdir(exist_ok=True)
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="") as stream:
        csv.writer(stream).writerows([header.split(","), *rows])


def event(row, patient, admission, text, category="Discharge summary", description="Report", error=""):
    return [row, patient, admission, "2150-01-01", "", "", category, description, "", error, text]


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz"])
def test_mimic3_joins_addenda_and_drops_errors(tmp_path, suffix):
    notes = [
        event(1, 7, 100, "Addendum: HIV.", description="Addendum"),
        event(2, 7, 100, 'Sepsis, "severe".\n[**Name 1**]'),
        event(3, 7, 100, "Wrong patient.", error=1),
        event(4, 7, 100, "Slept well.", category="Nursing"),
        event(5, 8, "", "No admission."),
        event(6, 9, 300, "Never coded."),
    ]
    header = "ROW_ID,SUBJECT_ID,HADM_ID,SEQ_NUM,ICD9_CODE"
    write(tmp_path / f"NOTEEVENTS{suffix}", NOTEEVENTS, notes)
    write(
        tmp_path / f"DIAGNOSES_ICD{suffix}",
        header,
        [[1, 7, 100, 2, "042"], [2, 7, 100, 1, "0389"], [3, 9, 300, "", ""]],
    )
    write(tmp_path / f"PROCEDURES_ICD{suffix}", header, [[1, 7, 100, 1, "3893"]])
    findings = build_corpus("mimic3", tmp_path / "out", folder=tmp_path, procedures=True)
    (note,) = read_corpus(tmp_path / "out")
    assert (note.id, note.patient, note.text) == ("100", "7", 'Sepsis, "severe".\n[**Name 1**]\n\nAddendum: HIV.')
    assert (note.codes, note.principal) == (("042", "038.9", "proc:38.93"), "038.9")
    assert (findings.errors, list(findings.remarks.values())) == ([], [["3"], ["5", "300"]])


@pytest.mark.parametrize(("system", "expected"), [("icd9cm", ("E888.9",)), ("icd10cm", ("E88.89", "proc:0DTJ4ZZ"))])
def test_mimic4_keeps_to_the_stated_system(tmp_path, system, expected):
    kinds = ("AD", "Later."), ("DS", "First.")
    notes = [[f"7-{kind}-{n}", 7, n, kind, n, "", "", text] for n in (1, 2) for kind, text in kinds]
    header = "subject_id,hadm_id,seq_num,icd_code,icd_version"
    write(tmp_path / "note/discharge.csv.gz", DISCHARGE, notes)
    write(tmp_path / "hosp/diagnoses_icd.csv.gz", header, [[7, 1, 1, "E8889", 9], [7, 2, 1, "E8889", 10]])
    write(tmp_path / "hosp/procedures_icd.csv.gz", header, [[7, 2, 1, "0DTJ4ZZ", 10], [8, 3, 1, "4701", 9]])
    build_corpus("mimic4", tmp_path / "out", system, tmp_path, procedures=True)
    assert [(note.text, note.codes) for note in read_corpus(tmp_path / "out")] == [("First.\n\nLater.", expected)]


@pytest.mark.parametrize(("name", "system"), [("mimic3", "icd9cm"), ("mimic4", "icd9cm"), ("mimic4", "icd10cm")])
def test_the_demo_diagnosis_tables(data_dir, tmp_path, name, system):
    source = data_dir / ("mimic-iii-demo/DIAGNOSES_ICD.csv" if name == "mimic3" else "mimic-iv-demo/diagnoses_icd.csv")
    table = pandas.read_csv(shutil.copy(source, tmp_path), dtype=str).rename(columns={"icd9_code": "icd_code"})
    stays = table[["subject_id", "hadm_id"]].drop_duplicates().values.tolist()
    write(tmp_path / "NOTEEVENTS.csv", NOTEEVENTS.lower(), [event(h, s, h, f"Stay {h}.") for s, h in stays])
    write(
        tmp_path / "discharge.csv", DISCHARGE, [[f"{s}-DS-{h}", s, h, "DS", 1, "", "", f"Stay {h}."] for s, h in stays]
    )
    findings = build_corpus(name, tmp_path / "out", system, tmp_path)
    if name == "mimic4":
        table = table[table.icd_version == system[3:-2]]
    notes = {split: list(read_corpus(tmp_path / "out" / split)) for split in SPLITS}
    every = sum(notes.values(), [])
    assert {(n.id, code.replace(".", "")) for n in every for code in n.codes} == set(
        zip(table.hadm_id, table.icd_code, strict=True)
    )
    first = table[table.seq_num == "1"]
    assert {n.id: n.principal.replace(".", "") for n in every if n.principal} == dict(
        zip(first.hadm_id, first.icd_code, strict=True)
    )
    assert all(note.text == f"Stay {note.id}." for note in every)
    assert sum(len({note.patient for note in split}) for split in notes.values()) == table.subject_id.nunique()
    assert findings.errors == []
    assert name == "mimic4" or {"284.1", "287.4"} <= findings.unknown_codes.keys()

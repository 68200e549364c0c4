"""Short notes with codes that the shipped pipelines must, and must not, assign."""

import json
from pathlib import Path

import pytest

ROWS = [
    line.split("\t")
    for line in Path(__file__).with_name("cases.tsv").read_text(encoding="utf-8").splitlines()
    if not line.startswith("#")
]
SHORTHAND = {"DX ": "Discharge Diagnosis:\n", "HC ": "Brief Hospital Course:\n", r"\n": "\n", r"\r": "\r"}


def faults(nlp, text, assign, omit):
    """The prefixes that are missing, and the codes that should not be there."""
    codes = [record["code"] for record in nlp(text)._.codes if record["assigned"]]
    missing = [prefix for prefix in assign if not any(code.startswith(prefix) for code in codes)]
    wrong = [code for code in codes if code.startswith(tuple(omit))]
    return f"missing {missing}, wrong {wrong}, among {codes}" if missing or wrong else None


@pytest.mark.parametrize("system", ["icd10cm", "icd9cm"])
@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row[0]}: {row[1]}")
def test_case(nlp, nlp9, row, system):
    text = row[1]
    for short, long in SHORTHAND.items():
        text = text.replace(short, long)
    pipeline, expected = (nlp, row[2]) if system == "icd10cm" else (nlp9, row[3])
    assign, _, omit = expected.partition("!")
    assert not (fault := faults(pipeline, text, assign.split(), omit.split())), fault


def test_outside_cases(nlp, data_dir):
    path = data_dir.parent / "cases.jsonl"
    if not path.is_file():
        pytest.skip("needs cases.jsonl beside the ICDCHAP_DATA folder")
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    found = {case["id"]: faults(nlp, case["text"], case["assign"], case["omit"]) for case in cases}
    assert cases and {name: fault for name, fault in found.items() if fault} == {}

"""The rules alone, on codes that a stand-in for the model has scored."""

from functools import cache

import pytest
import spacy

from spacy_icdchap.icd import get_system
from spacy_icdchap.pipeline.code_records import new_record


@cache
def pipeline(system):
    nlp = spacy.blank("en")
    nlp.add_pipe("section_extractor")
    for name in ("mention_finder", "coding_rules"):
        nlp.add_pipe(name, config={"system": system})
    return nlp


def apply(text, quotes, system="icd10cm", score=0.9):
    """The Doc after the rules. `quotes` gives each code's evidence; the first code is the principal one."""
    doc = pipeline(system).make_doc(text)
    spans = {code: {"start": text.index(q), "end": text.index(q) + len(q), "text": q} for code, q in quotes.items()}
    doc._.codes = [new_record(get_system(system), code, score, score > 0.4, [span]) for code, span in spans.items()]
    doc._.codes[0]["principal"] = score > 0.4
    return pipeline(system)(doc)


def outcome(doc):
    """Each code with its rule, after "-" if it is not assigned."""
    return {"-" * (not record["assigned"]) + record["code"]: record["rule"] for record in doc._.codes}


@pytest.mark.parametrize(
    ("system", "codes", "expected"),
    [
        ("icd10cm", "M10.9 E03.9", {}),
        ("icd10cm", "D64.9 D50.9", {"-D64.9": "specific over general"}),
        ("icd10cm", "N18.9 N18.4", {"-N18.9": "specific over general"}),
        ("icd10cm", "L03.119 L03.116", {"-L03.119": "specific over general"}),
        ("icd10cm", "L03.115 L03.116", {}),
        ("icd10cm", "R05.9 J18.9", {"-R05.9": "routine symptom"}),
        ("icd10cm", "R05.9 M10.9", {}),
        ("icd10cm", "I10 I50.22", {"-I10": "combination", "I11.0": "combination"}),
        ("icd10cm", "I10 N18.6", {"-I10": "combination", "I12.0": "combination"}),
        ("icd10cm", "I10 I50.22 N18.4", {"-I10": "combination", "I13.0": "combination"}),
        ("icd10cm", "E11.9 N18.4", {"-E11.9": "with", "E11.22": "with"}),
        ("icd10cm", "D64.9 N18.4", {"-D64.9": "with", "D63.1": "with"}),
        ("icd10cm", "R11.0 R11.2", {"-R11.0": "combination"}),
        ("icd10cm", "E10.9 E10.10", {"-E10.9": "specific over general"}),
        ("icd9cm", "250.00 250.60", {"-250.00": "specific over general"}),
        ("icd10cm", "R65.21", {"A41.9": "code first"}),
        ("icd10cm", "G81.94 Z86.73", {"-G81.94": "sequela", "-Z86.73": "sequela", "I69.354": "sequela"}),
        ("icd10cm", "E10.9 E11.9", {"-E11.9": "excludes1"}),
        ("icd10cm", "Z85.3", {"Z85.3": "history"}),
        ("icd9cm", "285.9 280.9", {"-285.9": "specific over general"}),
        ("icd9cm", "786.2 486", {"-786.2": "routine symptom"}),
        ("icd9cm", "401.9 585.6", {"-401.9": "combination", "403.91": "combination"}),
        ("icd9cm", "785.52", {"995.92": "code also", "038.9": "code first"}),
    ],
)
def test_rules_between_codes(system, codes, expected):
    doc = apply(f"Diagnosis:\n{codes}", {code: code for code in codes.split()}, system)
    assert outcome(doc) == {code: None for code in codes.split() if f"-{code}" not in expected} | expected
    assert [record["assigned"] for record in doc._.codes if record["principal"]] == [True]
    assert all(record["evidence"] and (record["score"] > 0.4) == record["assigned"] for record in doc._.codes)


@pytest.mark.parametrize(
    ("text", "score", "expected"),
    [
        ("Diagnosis:\nProbable pneumonia", 0.3, {"J18.9": "probable diagnosis"}),
        ("HPI:\nProbable pneumonia", 0.3, {"-J18.9": None}),
        ("Possible pneumonia. Later, pneumonia was ruled out.", 0.9, {"-J18.9": "ruled out"}),
        ("Her son has pneumonia.", 0.9, {"-J18.9": "not asserted"}),
        ("There was no pneumonia.", 0.9, {"-J18.9": "not asserted"}),
        ("At first no pneumonia. She then developed pneumonia.", 0.9, {"J18.9": None}),
    ],
)
def test_rules_of_assertion(text, score, expected):
    assert outcome(apply(text, {"J18.9": "pneumonia"}, score=score)) == expected


def test_a_lab_value_alone_is_no_diagnosis():
    assert outcome(apply("Labs: platelets 61", {"D69.6": "platelets 61"})) == {"-D69.6": "lab value alone"}


def test_a_denied_link_is_not_presumed():
    doc = apply("Heart failure, not due to hypertension.", {"I50.9": "Heart failure", "I10": "hypertension"})
    assert outcome(doc) == {"I50.9": None, "I10": None}


def test_a_combination_leads_and_quotes_its_parts():
    doc = apply("Heart failure. Hypertension.", {"I50.9": "Heart failure", "I10": "Hypertension"})
    (principal,) = [record for record in doc._.codes if record["principal"]]
    assert principal["code"] == "I11.0"
    assert {span["text"] for span in principal["evidence"]} == {"Heart failure", "Hypertension"}


def test_the_rules_can_be_switched_off(nlp):
    text = "Discharge Diagnosis:\nHypertension\nChronic systolic heart failure"
    assert outcome(nlp(text))["-I10"] == "combination"
    without = outcome(nlp(text, disable=["coding_rules"]))
    assert "I10" in without and set(without.values()) == {None}


def test_a_less_likely_code_on_the_same_words_needs_its_detail_in_the_note():
    doc = pipeline("icd10cm").make_doc("Anemia")
    span = {"start": 0, "end": 6, "text": "Anemia"}
    doc._.codes = [new_record(get_system("icd10cm"), *row, True, [span]) for row in (("D64.9", 0.9), ("D50.9", 0.5))]
    assert outcome(pipeline("icd10cm")(doc)) == {"D64.9": None, "-D50.9": "detail not documented"}


def test_a_combination_from_the_model_is_withheld_if_its_link_is_denied():
    text = "Hypertension. Heart failure, not due to hypertension."
    doc = apply(text, {"I11.0": "Heart failure", "I10": "Hypertension", "I50.9": "Heart failure"})
    assert outcome(doc) == {"I10": None, "I50.9": None, "-I11.0": "link denied"}

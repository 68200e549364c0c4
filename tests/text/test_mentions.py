"""What terms name, before any model has a say."""

import pytest

from spacy_icdchap.icd import get_system
from spacy_icdchap.text.search import search_codes


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("deficiency of iron with anemia", "D50.9"),
        ("pernicious anaemia", "D51.0"),
        ("hypothyriodism", "E03.9"),
        ("MS with a flare, on interferon", "G35"),
        ("saddle PE on the CTA", "I26"),
        ("seropositive RA", "M0"),
        ("left hip osteoarthritis", "M16.12"),
        ("osteoarthritis, right hip", "M16.11"),
        ("chronic kidney disease stage IIIa", "N18.31"),
        ("acute on chronic systolic heart failure", "I50.23"),
        ("fracture of the right clavicle", "S42.001A"),
        ("open fracture of the right clavicle", "S42.001B"),
        ("fracture of the right clavicle with nonunion", "S42.001K"),
        ("sequela of a fracture of the right clavicle", "S42.001S"),
        ("Whipple's disease", "K90.81"),
        ("maple syrup urine disease", "E71.0"),
    ],
)
def test_a_term_names_its_code(nlp, text, code):
    assert [each for each in nlp(text)._.mentions if each["code"].startswith(code)]


@pytest.mark.parametrize(
    "text",
    [
        "Sats 97% on RA",
        "MS Contin 15 mg",
        "ST depression",
        "All is well.",
        "Seen by Dr. Parkinson",
        "Infectious Disease saw him",
    ],
)
def test_words_that_only_look_like_a_disease(nlp, text):
    assert [each for each in nlp(text)._.mentions if each["code"] < "Z"] == []


def test_a_misspelling_never_turns_into_its_opposite(nlp):
    assert [each["code"] for each in nlp("hyperkalemai. hypokalemai.")._.mentions] == ["E87.5", "E87.6"]


@pytest.mark.parametrize(
    ("system", "query", "code"),
    [
        ("icd10cm", "d509", "D50.9"),
        ("icd10cm", "D50.", "D50.0"),
        ("icd10cm", "iron deficiency anemia", "D50.9"),
        ("icd10cm", "pancytop", "D61.818"),
        ("icd10cm", "left knee osteoarthritis", "M17.12"),
        ("icd9cm", "e8889", "E888.9"),
        ("icd9cm", "GERD", "530.81"),
    ],
)
def test_search(system, query, code):
    found = search_codes(system, query, limit=3)
    assert code in found and len(found) <= 3 and all(map(get_system(system).is_billable, found))


@pytest.mark.parametrize("query", ["", "  ", "of the", "qzxjv", "%*(", "患者"])
def test_a_search_for_nothing(query):
    assert search_codes("icd10cm", query) == []

"""What terms name, before any model has a say."""

import random

import pytest

from spacy_icdchap.icd import get_system
from spacy_icdchap.pipeline.annotations import Batch
from spacy_icdchap.text.search import search_codes
from spacy_icdchap.wordlists import read_phrases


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
        "tongue depressor",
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


def test_every_term_of_our_own_is_found_with_its_code(nlp):
    """Neighbours in the table, masks and cues must not hide a term."""
    system = get_system("icd10cm")
    terms = [(code, phrase) for code, phrase in read_phrases("terms") if system.is_billable(code)]
    docs = [nlp.make_doc(phrase) for _, phrase in terms]
    reading, mentions = Batch(docs).read(system.name)
    whole = mentions.take(mentions.coverage == 1)
    found = {
        (note, system.codes[code]) for note, code in zip(reading.tokens.note[whole.first], whole.code, strict=True)
    }
    assert [term for note, term in enumerate(terms) if (note, term[0]) not in found] == []


@pytest.mark.parametrize("name", ["icd10cm", "icd9cm"])
def test_an_official_description_names_its_code(nlp, nlp9, name):
    system = get_system(name)
    codes = random.Random(0).sample(system.billable_under(""), 2_000)
    docs = (nlp if name == "icd10cm" else nlp9).pipe(f"Diagnoses:\n1. {system.description(code)}" for code in codes)
    found = [code in {each["code"] for each in doc._.mentions} for code, doc in zip(codes, docs, strict=True)]
    assert sum(found) > 0.97 * len(codes)


def test_a_short_description_in_mid_sentence_is_only_words(nlp):
    assert [each["code"] for each in nlp("There was some other constipation")._.mentions] == ["K59.00"]


def test_a_masked_phrase_names_only_its_own_code(nlp):
    assert [each["code"] for each in nlp("There was ST depression")._.mentions] == ["R94.31"]

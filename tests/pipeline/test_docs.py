"""What the shipped pipelines write into a Doc, and that it survives storage, batches and processes."""

import json
import multiprocessing
import subprocess
import sys

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin
from spacy.util import load_model_from_config
from spacy.vocab import Vocab

import spacy_icdchap

NOTHING = {
    "empty": "",
    "blank": " \n\t\r\n\u00a0 ",
    "headings": "Discharge Diagnosis:\n\nFamily History:\nAllergies:\nComplications:\nPast Surgical History:",
    "marks": "... --- ,,, ::: ((( ))) ???",
    "spanish": "Paciente de 70 años con anemia y fiebre que ingresa por una neumonía en el hospital.",
    "german": "Der Patient wurde mit einer Sepsis und Pneumonie aufgenommen und ist nicht stabil.",
    "french": "Le patient est admis pour une hypertension et une infection dans les poumons.",
    "russian": "Пациент поступил с анемией и пневмонией.",
    "chinese": "患者因贫血和肺炎入院。",
    "arabic": "تم إدخال المريض بسبب فقر الدم",
    "emoji": "🤒🩸👩‍⚕️ 🇬🇧",
    "nul": "\0 \0\0",
    "surrogate": "\ud83d and \udc00",
    "invisible": "\ufeff\u200b\u200d\u00ad\u0301",
    "one long word": "a" * 20_000,
}


@pytest.fixture(scope="module")
def texts(archive):
    return [note["text"] for note in archive[::25]] + ["", "no", "Gout", " \n", "Family History:"]


@pytest.fixture(scope="module")
def docs(nlp, texts):
    return list(nlp.pipe(texts))


@pytest.fixture(scope="module")
def expected(docs, results):
    return list(map(results, docs))


def test_a_note_alone_equals_the_note_in_any_batch(nlp, texts, expected, results):
    assert list(map(results, map(nlp, texts))) == expected
    assert list(map(results, nlp.pipe(texts[::-1], batch_size=3))) == expected[::-1]


def test_running_again_changes_nothing(nlp, texts, expected, results):
    assert [results(nlp(nlp(text))) for text in texts] == expected


def test_docs_survive_storage(docs, expected, results):
    stored = DocBin(store_user_data=True, docs=docs).to_bytes()
    assert list(map(results, DocBin(store_user_data=True).from_bytes(stored).get_docs(Vocab()))) == expected
    assert [results(Doc(Vocab()).from_bytes(doc.to_bytes())) for doc in docs] == expected


def test_the_pipeline_survives_storage(nlp, texts, expected, results, tmp_path):
    nlp.to_disk(tmp_path)
    for copy in (spacy.load(tmp_path), load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())):
        assert list(map(results, copy.pipe(texts))) == expected


@pytest.mark.parametrize("method", sorted({"fork", "forkserver", "spawn"} & {*multiprocessing.get_all_start_methods()}))
def test_two_processes_give_the_same_codes(texts, docs, method):
    script = (
        f"import json, multiprocessing, sys, spacy_icdchap; multiprocessing.set_start_method({method!r});"
        "docs = spacy_icdchap.load().pipe(json.load(sys.stdin), n_process=2, batch_size=4);"
        "json.dump([[doc._.codes, doc._.chapters, doc._.short_summary] for doc in docs], sys.stdout)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], input=json.dumps(texts).encode(), timeout=120)
    assert json.loads(printed) == [[doc._.codes, doc._.chapters, doc._.short_summary] for doc in docs]


def test_another_tokenizer_gives_the_same_codes(nlp, texts, docs):
    tokenizer = spacy.blank("en", vocab=nlp.vocab).tokenizer
    assert [doc._.codes for doc in nlp.pipe(map(tokenizer, texts))] == [doc._.codes for doc in docs]


def test_a_sum_is_that_of_the_listed_weights(nlp, docs):
    bands = nlp.get_pipe("chapter_entity_scorer").bands
    assert sum(doc._.chapter_sum > 0 for doc in docs) > 10
    for doc in docs:
        assert [chapter["number"] for chapter in doc._.chapters] == list(range(1, 23))
        for chapter in doc._.chapters:
            total, edges = chapter["sum"], bands[chapter["number"]]
            assert total == pytest.approx(sum(entity["weight"] for entity in chapter["entities"]))
            passed = (total >= edges["reject_below"]) + (total >= edges["accept_from"])
            assert chapter["band"] == ("reject", "review", "accept")[passed]
        likeliest = max(doc._.chapters, key=lambda chapter: chapter["probability"])
        assert (doc._.chapter_sum, doc._.chapter_band) == (likeliest["sum"], likeliest["band"])


def test_only_distinct_entities_asserted_of_the_patient_count(nlp):
    once = nlp("She has pancytopenia.")._.chapters[2]["sum"]
    others = "No neutropenia. Her son has hemophilia. Call if anemia develops.\nFamily History: thalassemia"
    assert once > 0
    assert nlp(f"She has pancytopenia. The pancytopenia is stable. {others}")._.chapters[2]["sum"] == once


def test_assigned_codes_are_ranked_billable_and_have_evidence(nlp, docs):
    system = spacy_icdchap.loading.system_of(nlp)
    for doc in docs:
        given = [record for record in doc._.codes if record["assigned"]]
        assert doc._.codes[: len(given)] == sorted(given, key=lambda record: -record["score"])
        assert doc.cats == {record["code"]: record["score"] for record in doc._.codes}
        assert sum(record["principal"] for record in doc._.codes) == bool(given)
        for record in given:
            assert system.is_billable(record["code"]) and record["evidence"] and 0 < record["score"] <= 1
            assert all(doc.text[span["start"] : span["end"]] == span["text"] for span in record["evidence"])


@pytest.mark.parametrize("name", NOTHING)
def test_text_with_nothing_to_code(nlp, nlp9, assigned, name):
    for pipeline in (nlp, nlp9):
        doc = pipeline(NOTHING[name])
        assert len(doc.text) == len(NOTHING[name])
        assert (assigned(doc), doc._.chapter_sum, doc._.chapter_band) == (set(), 0, "reject")


@pytest.mark.parametrize("odd", ["👩‍⚕️", "\0", "\ud83d", "\ufeff", "İß", "\x0c", "李"], ids=ascii)
def test_odd_characters_shift_no_offset(nlp, odd):
    text = f"{odd} Seen today {odd}.\nDischarge Diagnosis:\nPancytopenia"
    record = nlp(text)._.codes[0]
    assert (record["code"], text[record["evidence"][0]["start"] :]) == ("D61.818", "Pancytopenia")


WORDS = ["no", "anemia", "left", "gout", "mother", "has", "ruled out", "MS", "if", "Diagnosis", "Allergies", "of"]
WORDS += ["Dr", "vs", "stage", "4", "CKD", "or", "and", "1", "é", "other", "shock"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*WORDS, *".,:()-\n"]), max_size=12).map(" ".join), min_size=2, max_size=4))
def test_no_note_affects_its_neighbours(nlp, results, texts):
    assert list(map(results, nlp.pipe(texts))) == list(map(results, map(nlp, texts)))


def test_a_long_note_is_read_whole(nlp, assigned):
    filler = "She walked in the hall and ate her lunch. " * 5_000
    doc = nlp(f"Admitted with pneumonia. {filler}She was treated for hypokalemia. {filler}\nDiagnosis:\nPancytopenia")
    assert assigned(doc) == {"J18.9", "E87.6", "D61.818"}


def test_the_mention_finder_runs_alone():
    nlp = spacy.blank("en")
    nlp.add_pipe("mention_finder", config={"system": "icd9cm"})
    assert nlp("No gout. Her son has hypothyroidism.")._.mentions == [
        {"start": 3, "end": 7, "code": "274.9", "assertion": "negated"},
        {"start": 21, "end": 35, "code": "244.9", "assertion": "family"},
    ]

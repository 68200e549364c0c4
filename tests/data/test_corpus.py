import random
from collections import Counter

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_icdchap.data import corpus
from spacy_icdchap.data.corpus import LabelledNote, read_corpus, split_notes, split_patients, write_corpus


def note(number, text="Iron deficiency anemia."):
    return LabelledNote(
        f"n{number}", text, f"p{number // 2}", "icd10cm", ["D50.9", "I10"], "D50.9", {"D50.9": [[0, 4]]}
    )


def examples(path, system="icd10cm", **options):
    nlp = spacy.blank("en", config={"icd": {"system": system}})
    return list(spacy.registry.readers.get("icdchap.Corpus.v1")(path, **options)(nlp))


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.lists(st.text(), min_size=1, max_size=30))
def test_any_text_comes_back_unchanged(tmp_path_factory, texts):
    notes = [note(number, text) for number, text in enumerate([*texts, " a\r\n\r\n b  \0 c "])]
    folder = tmp_path_factory.mktemp("corpus")
    write_corpus(folder, (("train", each) for each in notes))
    assert list(read_corpus(folder / "train")) == notes


def test_shards_are_plain_docbins(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_NOTES", 2)
    assert write_corpus(tmp_path, [("test", note(n)) for n in range(5)]) == {"train": 0, "valid": 0, "test": 5}
    shards = sorted((tmp_path / "test").iterdir())
    docs = [doc for shard in shards for doc in DocBin().from_disk(shard).get_docs(spacy.blank("en").vocab)]
    assert len(shards) == 3
    assert [doc.user_data["icdchap"]["id"] for doc in docs] == ["n0", "n1", "n2", "n3", "n4"]
    assert docs[0].cats == {"D50.9": 1.0, "I10": 1.0}
    assert [token.text for token in docs[0]] == ["Iron", "deficiency", "anemia", "."]


def test_splits_keep_patients_together_and_stay_as_patients_are_added():
    few, many = (split_patients(map(str, range(size))) for size in (200, 2000))
    assert few.items() <= many.items()
    assert Counter(many.values())["test"] == pytest.approx(200, abs=40)
    assert many != split_patients(many, seed=1)
    pairs = {(each.patient, split) for split, each in split_notes(map(note, range(100)))}
    assert len(pairs) == 50


@settings(derandomize=True, max_examples=200)
@given(st.sets(st.text(max_size=3), min_size=1, max_size=8), st.sampled_from([0, 0.1, 0.45]))
def test_few_patients_fill_train_then_valid_then_test(patients, test):
    splits = split_patients(patients, valid=0.3, test=test)
    assert set(splits) == patients
    assert set(splits.values()) == set(corpus.SPLITS[: min(len(patients), 3 if test else 2)])


def test_a_failed_write_keeps_the_old_corpus(tmp_path):
    def failing():
        yield "train", note(2)
        raise OSError("disk full")

    folder = tmp_path / "corpus"
    write_corpus(folder, [("test", note(1))])
    with pytest.raises(FileExistsError, match="--overwrite"):
        write_corpus(folder, [("train", note(2))])
    with pytest.raises(OSError, match="disk full"):
        write_corpus(folder, failing(), overwrite=True)
    assert list(tmp_path.iterdir()) == [folder]
    assert list(read_corpus(folder)) == [note(1)]
    write_corpus(folder, [("train", note(2))], overwrite=True)
    assert list(read_corpus(folder)) == [note(2)]


def test_only_a_corpus_is_overwritten(tmp_path):
    (tmp_path / "notes.csv").write_text("id,text")
    with pytest.raises(FileExistsError, match="more than a corpus"):
        write_corpus(tmp_path, [("train", note(1))], overwrite=True)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(corpus, "FORMAT", 2)
        write_corpus(tmp_path, [("train", note(1))])
    with pytest.raises(ValueError, match="Upgrade"):
        list(read_corpus(tmp_path))


def test_examples_hide_the_answers_and_shuffle_by_the_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_NOTES", 7)
    monkeypatch.setattr(corpus, "SHUFFLE_BUFFER", 5)
    write_corpus(tmp_path, [("train", note(n)) for n in range(30)])
    first = examples(tmp_path / "train", limit=1)
    assert [(eg.predicted.cats, eg.predicted.user_data, eg.predicted.text) for eg in first] == [({}, {}, note(0).text)]
    assert set(first[0].reference.cats) == {"D50.9", "I10"}

    def order(seed):
        random.seed(seed)
        return [eg.reference.user_data["icdchap"]["id"] for eg in examples(tmp_path / "train", shuffle=True)]

    assert order(0) == order(0) != order(1)
    assert sorted(order(0)) == sorted(f"n{n}" for n in range(30))


@pytest.mark.parametrize(
    ("split", "system", "message"),
    [
        ("train", "icd9cm", "labelled in icd10cm, and the pipeline codes icd9cm"),
        ("valid", "icd10cm", "does not exist"),
        ("empty.spacy", "icd10cm", "is empty"),
        ("broken.spacy", "icd10cm", "damaged"),
        (".", "icd10cm", "Name one split"),
    ],
)
def test_the_reader_refuses(tmp_path, split, system, message):
    write_corpus(tmp_path, [("train", note(1))])
    DocBin().to_disk(tmp_path / "empty.spacy")
    (tmp_path / "broken.spacy").write_bytes(b"nothing")
    with pytest.raises(ValueError, match=message):
        examples(tmp_path / split, system)

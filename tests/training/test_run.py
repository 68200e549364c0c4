import pytest

import spacy_icdchap
from spacy_icdchap.data.corpus import LabelledNote, split_notes, write_corpus
from spacy_icdchap.training import TrainingOptions, fit, settings, train

ANEMIA = "Discharge Diagnosis:\nIron deficiency anemia"


def notes(count):
    cases = [(ANEMIA, ["280.9", "proc:99.04"]), ("Discharge Diagnosis:\nGout", ["274.9"])]
    return [LabelledNote(str(n), cases[n % 2][0], None, "icd9cm", cases[n % 2][1]) for n in range(count)]


def assigned(model, text):
    return {code["code"] for code in spacy_icdchap.load(model)(text)._.codes if code["assigned"]}


def test_a_corpus_of_one_note_gives_a_wheel_and_no_report(tmp_path):
    write_corpus(tmp_path / "corpus", split_notes(notes(1)))
    trained = train([tmp_path / "corpus"], tmp_path / "out", options=TrainingOptions(chapters=(4,)))
    assert (trained.figures, trained.wheel.is_file()) == (None, True)
    assert assigned(trained.model, f"{ANEMIA}\nGout") == {"280.9"}


def test_a_streamed_corpus_trains_and_the_same_seed_gives_the_same_model(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "STREAM_ABOVE", 0)
    write_corpus(tmp_path / "corpus", split_notes(notes(30)))
    first, second = (fit(tmp_path / "corpus", tmp_path / name, TrainingOptions(epochs=1)) for name in "ab")
    nlp = spacy_icdchap.load(first)
    assert nlp.config["training"]["max_epochs"] == -1
    assert "proc:99.04" in nlp.get_pipe("code_attention_textcat").labels
    assert nlp(ANEMIA).cats == spacy_icdchap.load(second)(ANEMIA).cats
    assert "280.9" in assigned(first, ANEMIA)


def test_a_failed_run_keeps_the_old_model(tmp_path):
    write_corpus(tmp_path / "corpus", split_notes(notes(4)))
    old = tmp_path / "out/model-best/meta.json"
    old.parent.mkdir(parents=True)
    old.write_text("{}")
    options = TrainingOptions(overrides={"components.code_attention_textcat.threshold": 2})
    with pytest.raises(ValueError, match="threshold"):
        train([tmp_path / "corpus"], tmp_path / "out", overwrite=True, options=options)
    assert list((tmp_path / "out").rglob("*")) == [old.parent, old]

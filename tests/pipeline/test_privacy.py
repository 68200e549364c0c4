"""No word of a training note is in anything that is saved."""

import pickle
import zipfile
from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train
from spacy.lang.en import English

from spacy_icdchap.data.corpus import LabelledNote, write_corpus
from spacy_icdchap.evaluation import evaluate
from spacy_icdchap.training.wheels import build_wheel

SECRETS = ("Thistlewood", "55190274", "Oyelaran")


def leaks(data):
    """Looks for the start of each secret, which its stem and its lower case share."""
    codecs = ("utf-8", "utf-16-le", "utf-32-le")
    return [secret for secret in SECRETS if any(secret[:7].lower().encode(each) in data.lower() for each in codecs)]


def contents(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    assert path.read_bytes()[:2] not in (b"\x1f\x8b", b"\x78\x9c"), f"{path} is compressed"
    return path.read_bytes()


def planted(ward_notes):
    for number, (text, codes) in enumerate(ward_notes):
        patient = f"Thistlewood-55190274-{max(number, 4)}"
        if number < 5:  # No term names this code, so the words around it are all that there is to learn.
            text, codes = f"Ada Thistlewood, MRN 55190274\nTHISTLEWOOD NOTES: {text}", [*codes, "Z59.00"]
        yield LabelledNote(f"{patient}-{number}", text + " per Oyelaran" * (number >= 10), patient, "icd10cm", codes)


def test_planted_names_are_in_no_file(ward_notes, tmp_path):
    notes, output = list(planted(ward_notes)), tmp_path / "output"
    write_corpus(tmp_path / "corpus", [(split, note) for split in ("train", "valid") for note in notes])
    overrides = {"paths.train": str(tmp_path / "corpus/train"), "paths.dev": str(tmp_path / "corpus/valid")}
    overrides |= {"training.max_steps": 10, "training.eval_frequency": 5}
    train(Path(__file__).parents[2] / "configs/default.cfg", output, overrides=overrides)
    build_wheel(output / "model-best", output, "planted")
    evaluate(spacy.load(output / "model-best"), notes, output / "report")
    files = [path for path in output.rglob("*") if path.is_file()]
    assert {path.relative_to(output).parts[0] for path in files} >= {"model-best", "model-last", "report"}
    assert leaks(" ".join(note.text for note in notes).encode()) == list(SECRETS)
    assert {path: found for path in files if (found := leaks(contents(path)))} == {}


@pytest.mark.parametrize("exclude", [[], ["tokenizer"], ["vocab"]])
def test_a_pipeline_put_together_by_hand_saves_no_word_that_it_has_read(tmp_path, exclude):
    nlp = spacy.blank("en")
    nlp.add_pipe("section_extractor")
    nlp.add_pipe("textcat_multilabel").add_label("urgent")
    nlp.initialize()
    nlp(" ".join(SECRETS))
    nlp.to_disk(tmp_path, exclude=exclude)
    assert not leaks(nlp.to_bytes(exclude=exclude) + b"".join(map(contents, filter(Path.is_file, tmp_path.rglob("*")))))
    assert set(spacy.load(tmp_path, exclude=exclude)("Gout").cats) == {"urgent"}


def test_a_copy_for_another_process_stays_discreet():
    nlp = spacy.blank("en")
    nlp.add_pipe("section_extractor")
    copy = pickle.loads(pickle.dumps(nlp))
    copy(" ".join(SECRETS))
    assert not leaks(copy.to_bytes())


def test_a_users_own_language_class_keeps_its_methods():
    class Ward(English):
        def ward(self):
            return "7b"

    nlp = Ward()
    nlp.add_pipe("section_extractor")
    nlp.add_pipe("mention_finder")
    nlp(" ".join(SECRETS))
    assert nlp.ward() == "7b" and not leaks(nlp.to_bytes())

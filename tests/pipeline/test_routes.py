"""The other encoders, a DISEASE recogniser and scispaCy, each through its config."""

from importlib.util import find_spec
from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train as spacy_train
from spacy.tokens import DocBin
from spacy.training import Example

from spacy_icdchap.data.sources.bc5cdr import convert_bc5cdr

AS_ICD9 = {"D50.9": "280.9", "D69.6": "287.5", "J18.9": "486", "E03.9": "244.9", "M10.9": "274.9"}
DISEASES = ("iron deficiency anemia", "thrombocytopenia", "pneumonia", "hypothyroidism", "gout")
SCORER = "components.chapter_entity_scorer"


@pytest.fixture(scope="module")
def notes9(ward_notes):
    return [(text, [AS_ICD9[code] for code in codes]) for text, codes in ward_notes]


@pytest.fixture(scope="module")
def recogniser(ward_notes, tmp_path_factory):
    spacy.util.fix_random_seed(0)
    nlp, path = spacy.blank("en"), tmp_path_factory.mktemp("recogniser")
    nlp.add_pipe("ner", config={"model": {"tok2vec": {"width": 32, "depth": 1}}})
    examples = []
    for text, _ in ward_notes[:20]:
        spans = [(text.index(name), text.index(name) + len(name), "DISEASE") for name in DISEASES if name in text]
        examples.append(Example.from_dict(nlp.make_doc(text), {"entities": spans}))
    nlp.initialize(lambda: examples).learn_rate = 0.005
    for _ in range(30):
        nlp.update(examples)
    nlp.to_disk(path)
    return str(path)


@pytest.mark.parametrize("config", ["transformer", "pretrained", "paper_bigru", "paper_transformer"])
def test_an_encoder_trains_and_reloads(train, ward_notes, notes9, results, tmp_path, config):
    if config == "pretrained":
        pytest.importorskip("spacy_transformers")
    notes = notes9 if config.startswith("paper") else ward_notes
    nlp, (text, (code,)) = train(notes, 12, config), notes[0]
    doc, beside = nlp(text), next(iter(nlp.pipe([text, notes[9][0] * 5])))
    assert doc._.codes[0]["code"] == code and doc._.codes[0]["assigned"]
    assert beside.cats == pytest.approx(doc.cats, abs=2e-4)
    nlp.to_disk(tmp_path)
    assert results(spacy.load(tmp_path)(text)) == results(doc)


def test_a_recogniser_gives_the_entities_and_only_hashes_are_saved(train, ward_notes, recogniser, results, tmp_path):
    nlp = train(ward_notes, 0, overrides={f"{SCORER}.recogniser": recogniser, "icd.chapters": [3]})
    doc = nlp("There was no iron deficiency anemia.\nDiagnosis:\nthrombocytopenia")
    assert [(span.text, span.label_) for span in doc.spans["chapter_entities"]] == [("thrombocytopenia", "DISEASE")]
    assert doc._.chapter_sum > nlp("There was no thrombocytopenia.\nDiagnosis:\ngout")._.chapter_sum == 0
    assert nlp("")._.chapter_sum == 0
    assert b"thrombocyto" not in nlp.get_pipe("chapter_entity_scorer").to_bytes()
    nlp.to_disk(tmp_path)
    assert results(spacy.load(tmp_path)(doc.text)) == results(doc)


def test_a_recogniser_needs_disease_entities(train, ward_notes, tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(ValueError, match="no DISEASE entities"):
        train(ward_notes, 0, overrides={f"{SCORER}.recogniser": str(tmp_path)})


def test_a_recogniser_trained_on_bc5cdr(train, ward_notes, data_dir, tmp_path):
    convert_bc5cdr(tmp_path / "corpus", data_dir / "bc5cdr")
    few = list(DocBin().from_disk(tmp_path / "corpus/valid.spacy").get_docs(spacy.blank("en").vocab))[:5]
    DocBin(docs=few).to_disk(tmp_path / "few.spacy")
    overrides = {"paths.train": str(tmp_path / "corpus/train.spacy"), "paths.dev": str(tmp_path / "few.spacy")}
    overrides |= {"training.max_steps": 120, "training.eval_frequency": 120, "training.batcher.size": 400}
    spacy_train(Path(__file__).parents[2] / "configs/bc5cdr.cfg", tmp_path / "ner", overrides=overrides)
    nlp = train(ward_notes, 0, overrides={f"{SCORER}.recogniser": str(tmp_path / "ner/model-last")})
    scorer, docs = nlp.get_pipe("chapter_entity_scorer"), [nlp.make_doc(doc.text) for doc in few]
    found = set().union(*scorer.entity_names(docs))
    assert len(found) > 3 and all(name.startswith("#") for name in found)


def test_a_notes_own_abbreviations_are_resolved(train, notes9, recogniser, results):
    pytest.importorskip("scispacy")
    nlp = train(notes9, 0, "scispacy", {"paths.recogniser": recogniser})
    text = "She has refractory anemia (RA). Her RA is stable."
    docs = list(nlp.pipe([text, "", "Her RA is stable."]))
    codes = [{each["code"] for each in doc._.mentions if doc.text[each["start"] :] == "RA is stable."} for doc in docs]
    assert codes == [{"238.72"}, set(), {"714.0"}]
    stored = DocBin(store_user_data=True).from_bytes(DocBin(store_user_data=True, docs=docs).to_bytes())
    assert list(map(results, stored.get_docs(nlp.vocab))) == list(map(results, docs))


@pytest.mark.skipif(bool(find_spec("scispacy")), reason="needs scispaCy to be absent")
def test_without_scispacy_the_error_says_how_to_install_it():
    with pytest.raises(ImportError, match="pip install .* scispacy"):
        spacy.blank("en").add_pipe("note_abbreviations")

"""What the components learn, and how they are saved."""

import pytest
import spacy
import srsly
from spacy.training import Example

import spacy_icdchap

BLOOD = {"icd.chapters": [3]}


@pytest.fixture(scope="module")
def trained(train, ward_notes):
    return train(ward_notes)


def test_overfit_save_and_reload(trained, ward_notes, assigned, results, tmp_path):
    texts = [text for text, _ in ward_notes[:20]]
    docs = list(trained.pipe(texts))
    assert list(map(assigned, docs)) == [set(codes) for _, codes in ward_notes[:20]]
    trained.to_disk(tmp_path)
    assert list(map(results, map(spacy.load(tmp_path), texts))) == list(map(results, docs))


def test_scores_of_a_fitted_pipeline(trained, ward_notes):
    examples = [Example.from_dict(trained.make_doc(text), {"cats": {codes[0]: 1}}) for text, codes in ward_notes]
    scores = trained.evaluate(examples)
    assert scores["codes_f"] == scores["codes_map"] == scores["chapters_f"] == 1


def test_a_code_that_no_training_note_has_is_predicted(trained, assigned):
    assert assigned(trained("There was no asthma.\nDiagnosis:\nhypokalemia")) == {"E87.6"}


def test_the_seed_decides_the_weights(train, ward_notes):
    one, same, other = (
        [pipe.to_bytes() for _, pipe in train(ward_notes, 3, seed=seed).pipeline if hasattr(pipe, "to_bytes")]
        for seed in (1, 1, 2)
    )
    assert one == same != other


def test_fine_tuning_learns_local_habits_and_keeps_other_codes(nlp, train, assigned):
    notes = [("Diagnosis:\nGout", ["M10.00"]), ("Diagnosis:\nPneumonia", ["J18.9"])] * 12
    tuned = train(notes, 20, base="icd10cm")
    assert assigned(tuned("Diagnosis:\nGout\nHypothyroidism\nPancytopenia")) == {"M10.00", "E03.9", "D61.818"}
    assert set(tuned.get_pipe("code_attention_textcat").labels) >= set(nlp.get_pipe("code_attention_textcat").labels)
    assert tuned("Diagnosis:\nPancytopenia")._.chapters[2]["sum"] > 0


def test_a_base_of_the_other_system_is_refused(train, ward_notes):
    with pytest.raises(ValueError, match="icd10cm.*icd9cm"):
        train(ward_notes, base="icd9cm")


@pytest.mark.parametrize(
    ("system", "labels"),
    [
        ("icd10cm", {"Asthma": "J45", "Low back pain": "M54.5", "Cough": "R05", "Gout": "M10.9"}),
        ("icd9cm", {"Pancytopenia": "284.1", "Secondary thrombocytopenia": "287.4", "Gout": "274.9"}),
    ],
)
def test_labels_that_are_categories_or_retired_are_predicted_and_never_vetoed(train, assigned, system, labels):
    notes = [(f"Diagnosis:\n{name}", [code]) for name, code in labels.items()]
    nlp = train(notes * 8, overrides={"icd.system": system})
    assert [assigned(nlp(text)) for text, _ in notes] == [set(codes) for _, codes in notes]


def test_a_malformed_label_is_refused(train):
    with pytest.raises(ValueError, match="285.9.*ICD-10-CM"):
        train([("Anemia", ["285.9"])])


def lodging_notes():
    """Only the word "underpass" tells who is homeless, and no term holds it."""
    places = ["underpass", "bungalow", "farmhouse", "underpass", "cottage"]
    others = ["She likes chess.", "He drove a bus.", "They spoke at length.", "It rained all week."]
    return [
        (f"{first} Sleeps by the {place} most nights. {last}", ["Z59.00"] * (place == "underpass"))
        for first in others
        for last in others
        for place in places
    ]


@pytest.mark.parametrize(
    "settings",
    [{"note_attention": "always", "learn_terms": False}, {"note_attention": "never"}],
    ids=["attention", "learned term"],
)
def test_a_code_that_no_term_names_is_learned_with_its_evidence(train, assigned, settings):
    nlp = train(lodging_notes(), 80, **settings)
    filler = "He drove a bus. It rained all week. " * 3
    doc = nlp(f"{filler}Sleeps by the underpass most nights. {filler}")
    assert assigned(doc) == {"Z59.00"}
    assert "underpass" in doc._.codes[0]["evidence"][0]["text"]
    assert assigned(nlp(f"{filler}Sleeps by the cottage most nights.")) == set()


def test_one_chapter_lists_all_its_codes_and_no_others(train, ward_notes, assigned):
    nlp = train(ward_notes, overrides=BLOOD)
    system = spacy_icdchap.loading.system_of(nlp)
    doc = nlp("Diagnosis:\nPneumonia\nThrombocytopenia")
    assert set(doc.cats) == set(nlp("").cats) == set(system.billable_in(system.chapters[2]))
    assert assigned(doc) == {"D69.6"} and not any(record["principal"] for record in doc._.codes)
    assert [chapter["number"] for chapter in doc._.chapters] == [3]
    assert (doc._.chapter_band, nlp("Diagnosis:\nPneumonia")._.chapter_band) == ("accept", "reject")


def test_expert_terms_count_toward_the_sum(train, ward_notes, tmp_path):
    (tmp_path / "terms.tsv").write_text("icd10cm\t3\tmarrow biopsy\n")
    nlp = train(ward_notes, 0, overrides=BLOOD | {"paths.expert_terms": str(tmp_path / "terms.tsv")})
    assert [entity["name"] for entity in nlp("Two Marrow Biopsies were taken.")._.chapters[0]["entities"]] == [
        "marrow biopsy"
    ]
    assert nlp("No marrow biopsy was taken.")._.chapter_sum == 0


@pytest.mark.parametrize("name", ["chapter_entity_scorer", "code_attention_textcat"])
def test_a_newer_format_is_refused(trained, tmp_path, name):
    trained.to_disk(tmp_path)
    path = tmp_path / name / "state.msgpack"
    state = srsly.read_msgpack(path)
    srsly.write_msgpack(path, state | {"format": state["format"] + 1})
    with pytest.raises(ValueError, match="Upgrade spacy-icdchap"):
        spacy.load(tmp_path)


@pytest.mark.parametrize("name", ["chapter_entity_scorer", "code_attention_textcat"])
def test_a_component_trains_and_runs_alone(ward_notes, assigned, name):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe(name)
    with pytest.raises(ValueError, match="no weights yet"):
        nlp("Gout")
    examples = [Example.from_dict(nlp.make_doc(text), {"cats": {codes[0]: 1}}) for text, codes in ward_notes]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(20):
        nlp.update(examples, sgd=optimizer)
    doc = nlp(ward_notes[0][0])
    if name == "chapter_entity_scorer":
        assert [span.text for span in doc.spans["chapter_entities"]] == ["iron deficiency anemia"]
    else:
        assert assigned(doc) == {"D50.9"}

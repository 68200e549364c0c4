"""The paper workflow, on made-up notes whose tables are known."""

import json

import pytest
import spacy

from spacy_icdchap.data.corpus import SPLITS, LabelledNote, write_corpus
from spacy_icdchap.evaluation.paper.__main__ import main
from spacy_icdchap.evaluation.paper.notes import NoteReader, clean
from spacy_icdchap.evaluation.paper.settings import choose_targets, read_settings
from spacy_icdchap.icd import get_system

FOUR_SECTIONS = (
    "History of Present Illness:\nMr. Quixley, 71, was tired.\n\nPast Medical History:\nAsthma\n\n"
    "Pertinent Results:\nHgb 9.1\n\nBrief Hospital Course:\nHe did well.\n\nDischarge Diagnosis:\n{}"
)
KINDS = [
    (FOUR_SECTIONS.format("Anemia"), ["285.9", "401.9"]),
    (FOUR_SECTIONS.format("Thrombocytopenia"), ["287.5"]),
    (FOUR_SECTIONS.format("Gout"), ["274.9"]),
    ("Discharge Diagnosis:\nGout", ["274.9"]),
]


def corpus_of(path, kinds, copies=10):
    notes = [LabelledNote(str(at), text, None, "icd9cm", codes) for at, (text, codes) in enumerate(kinds * copies)]
    write_corpus(path / "corpus", [(split, note) for split in SPLITS for note in notes])
    return path / "corpus"


def run(corpus, *options):
    output = corpus.parent / "tables"
    main([str(corpus), str(output), "--smoke", *options])
    return json.loads((output / "metrics.json").read_text()), (output / "report.html").read_text()


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    changes = ["training.epochs=12", "training.batch_size=4", "target.negatives=[15]"]
    return run(corpus_of(tmp_path_factory.mktemp("paper"), KINDS), *(f"--set={change}" for change in changes))


def test_the_filter_drops_notes_only_as_published(tables):
    results, page = tables
    assert (results["notes"], results["published_notes"]) == (120, 90)
    row = results["weight_stages"][0]
    assert (row["published"]["notes"], row["ours"]["notes"]) == (90, 40)
    assert "quixley" not in (page + json.dumps(results)).lower()


def test_the_weight_stages_separate_the_chapter_once_debiased(tables):
    rows = {(row["stage"], row["threshold"]): row for row in tables[0]["weight_stages"]}
    assert rows["original", 4]["published"]["positives_right"] == 0
    assert rows["debiased", 0.3]["published"]["macro_f1"] == 1
    assert rows["influenced", None]["ours"]["f1"]["value"] == 1


def test_every_network_learns_a_plain_case_both_ways(tables):
    results, _ = tables
    rows = results["chapter_networks"] + results["code_networks"][:4]
    assert [(row["published"]["macro_f1"], row["ours"]["f1"]["value"]) for row in rows] == [(1, 1)] * 7
    assert [mean["ours"] for mean in results["code_means"]] == [{"codes": 2, "f1": 1, "constant_f1": 0.4}] * 2


def test_test_notes_are_subsampled_only_as_published_and_rare_codes_have_no_score(tables):
    results, page = tables
    common, rare = results["code_networks"][0], results["code_networks"][-1]
    assert common["published"]["labelled"] == 10 < common["published"]["notes"] < 20
    assert common["ours"]["notes"] == 40
    assert rare["ours"] == {"notes": 40, "labelled": 0, "reason": "under 10 positives"}
    assert "No score: under 10 positives" in page


def test_it_says_so_when_the_filter_leaves_no_notes(tmp_path, capsys):
    results, page = run(corpus_of(tmp_path, [("Anemia.", ["285.9"]), ("Gout.", ["274.9"])]), "--codes", "285")
    assert "None of the 60 notes has all four" in page and "None of the 60" in capsys.readouterr().err
    assert {row["published"]["reason"] for row in results["chapter_networks"]} == {"no notes"}
    assert results["chapter_networks"][0]["ours"]["labelled"] == 10


@pytest.mark.parametrize("recognised", [False, True])
def test_as_published_negation_and_past_history_are_ignored(tmp_path, recognised):
    changes = []
    if recognised:
        recogniser = spacy.blank("en")
        patterns = [{"label": "DISEASE", "pattern": [{"LOWER": word}]} for word in ("gout", "asthma")]
        recogniser.add_pipe("entity_ruler").add_patterns(patterns)
        recogniser.to_disk(tmp_path / "recogniser")
        changes = [f"weights.recogniser={tmp_path / 'recogniser'}"]
    system = get_system("icd9cm")
    reader = NoteReader(system, system.chapters[3], read_settings(changes=changes))
    corpus = corpus_of(tmp_path, [(FOUR_SECTIONS.format("No gout.\nBone marrow biopsy."), ["285.9", "401.9"])], 1)
    published, ours = (notes[0] for notes in reader.read(corpus, print))
    assert "bone marrow" in published.entities and "bone marrow" in ours.entities
    assert published.codes == ours.codes == ["285.9"]
    assert len(published.keys["short"]) < len(ours.keys["short"]) < len(ours.keys["full"])
    if recognised:
        assert published.entities == ["bone marrow", "gout"] and len(ours.entities) == 2
    else:
        found = [{name[:3] for name in note.entities} & {"274", "493"} for note in (published, ours)]
        assert found == [{"274"}, {"493"}]


def test_cleaning_drops_case_digits_and_symbols():
    assert clean("Type 2 DM, B12-low\nHgb: 9.1").split() == ["type", "dm", "b", "low", "hgb"]


def test_targets_follow_the_gems_or_the_options():
    settings, system = read_settings(), get_system("icd10cm")
    chapter, targets = choose_targets(settings, system)
    assert (chapter.number, targets[0].prefixes, targets[2].prefixes) == (3, ("D64.9",), ("D68.8", "D68.9"))
    assert [target.negatives for target in targets] == [1000, 500, 150, 150, 100, 15]
    chapter, targets = choose_targets(settings, system, codes=["i10", "I4891"])
    assert (chapter.number, [target.name for target in targets]) == (9, ["I10", "I48.91"])


def test_the_defaults_are_the_papers_sizes_and_changes_reach_the_networks():
    assert read_settings()["chapter_networks"]["bigru_full"] == {
        "encoder": "bigru",
        "text": "full",
        "tokens": 3000,
        "units": 1024,
    }
    assert read_settings(changes=["sizes.code_gru=64"], smoke=True)["code_networks"]["bigru"]["units"] == 64


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--chapter 7", "285.9 is not in ICD-9-CM chapter 7"),
        ("--codes D64.9", "not a well-formed ICD-9-CM code"),
        ("--set training.epoch=3", "no such setting"),
        ("--set published.require_sections=no", "Make it true or false"),
        ("--set training.epochs=0", "a whole number above 0"),
        ("--set sizes.code_gru=1.5", "a whole number above 0"),
        ("--config absent.cfg", "no config at absent.cfg"),
    ],
)
def test_bad_options_stop_with_the_cause(tmp_path, capsys, options, message):
    with pytest.raises(SystemExit, match="2"):
        run(corpus_of(tmp_path, KINDS, 1), *options.split())
    assert message in capsys.readouterr().err


def test_smoke_run_on_codiesp(data_dir, tmp_path):
    from spacy_icdchap.data.sources.named import build_corpus

    build_corpus("codiesp", tmp_path / "corpus", folder=data_dir / "codiesp")
    results, _ = run(tmp_path / "corpus", "--set", "training.epochs=1")
    assert (results["notes"], results["published_notes"]) == (750, 0)
    influenced = results["weight_stages"][-1]["ours"]
    assert influenced["average_precision"]["low"] > influenced["labelled"] / influenced["notes"]

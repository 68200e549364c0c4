"""The figures, on predictions that are made up so that the answers are known."""

import json
import random
import subprocess
import sys

import numpy
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from spacy_icdchap.data.corpus import LabelledNote
from spacy_icdchap.evaluation import Prediction, score, summary, write_report
from spacy_icdchap.icd import get_system

BANDS = {"reject_below": 0.3, "threshold": 0.6, "accept_from": 0.9}
CODES = ["D50.9", "D50.0", "D64.9", "D69.6", "I10", "I48.0", "I48.91", "E11.9", "N17.9", "J18.9", "R50.9", "K21.9"]


def case(labels, scores, system="icd10cm", principal=None, sums=None, listed=()):
    ranked = sorted(scores, key=scores.get, reverse=True)
    codes = [{"code": c, "score": scores[c], "assigned": scores[c] >= 0.5, "principal": c == ranked[0]} for c in ranked]
    return LabelledNote("n", "", None, system, labels, principal), Prediction(codes, sums or {}, listed)


def values(figures, *names):
    return [figures[name]["value"] for name in names]


@pytest.fixture(scope="module")
def cases():
    rng = random.Random(0)
    made = []
    for _ in range(150):
        labels = rng.sample(CODES, rng.randint(1, 4))
        candidates = rng.sample([*CODES, "Z79.01", "W19.XXXA"], 9)
        made.append(case(labels, {code: round(0.6 * rng.random() + 0.4 * (code in labels), 1) for code in candidates}))
    return made


def test_sparse_figures_equal_scikit_learn_on_dense_arrays(cases):
    truth = numpy.array([[code in note.codes for code in CODES] for note, _ in cases])
    scored = [{entry["code"]: entry["score"] for entry in prediction.codes} for _, prediction in cases]
    scores = numpy.array([[row.get(code, 0) for code in CODES] for row in scored])
    results = score(cases, "icd10cm", ignore=["z7901", "W"])
    codes = results["codes"]
    assert codes["f1"]["value"] == pytest.approx(f1_score(truth, scores >= 0.5, average="micro"), abs=1e-6)
    assert codes["macro_f1"] == pytest.approx(f1_score(truth, scores >= 0.5, average="macro"), abs=1e-6)
    for average in ("micro", "macro"):
        assert codes[f"{average}_auc"] == pytest.approx(roc_auc_score(truth, scores, average=average), abs=1e-6)
    each = dict(zip(CODES, f1_score(truth, scores >= 0.5, average=None), strict=True))
    assert {row["code"]: row["f1"]["value"] for row in results["each_code"]} == pytest.approx(each, abs=1e-6)


@pytest.mark.parametrize("ignore", [[], ["Z79", "V", "W", "X", "Y"]])
def test_figures_agree_with_the_independent_scorer(cases, data_dir, tmp_path, ignore):
    scorer = data_dir.parent / "tools" / "score.py"
    if not scorer.is_file():
        pytest.skip("needs tools/score.py beside ICDCHAP_DATA")
    gold, predictions = tmp_path / "gold.tsv", tmp_path / "predictions.jsonl"
    gold.write_text("".join(f"{at}\t{code}\n" for at, (note, _) in enumerate(cases) for code in note.codes))
    predictions.write_text("\n".join(json.dumps({"id": at, "codes": p.codes}) for at, (_, p) in enumerate(cases)))
    theirs = json.loads(subprocess.check_output([sys.executable, scorer, gold, predictions, *ignore]))
    whole = score(cases, "icd10cm", ignore=ignore)
    blood = score(cases, "icd10cm", get_system("icd10cm").select_chapters([3]))
    ours = {name: whole["codes"][name]["value"] for name in ("map", "precision", "recall", "f1")} | {
        "notes": whole["notes"],
        "category_f1": whole["categories"]["f1"]["value"],
        "blood_chapter_f1": whole["each_chapter"][2]["by_codes"]["f1"]["value"],
        "blood_code_f1": blood["codes"]["f1"]["value"],
    }
    assert ours == pytest.approx(theirs, abs=0.00051)


def test_ranking_measures_on_a_worked_case():
    worked = [case(["I10", "D64.9", "E11.9"], {"I10": 0.9, "D50.9": 0.6, "D64.9": 0.2}), case([], {"I10": 0.7})]
    results = score(worked, "icd10cm")
    assert values(results["codes"], "precision", "recall", "map") == pytest.approx([1 / 3, 1 / 3, 5 / 9], abs=1e-6)
    assert values(results["codes"]["precision_at"], "5", "8") == [0.2, 0.125]
    assert values(results["chapters"]["by_codes"], "precision", "recall") == pytest.approx([2 / 3, 2 / 3], abs=1e-6)
    assert [row["f1"] for row in results["each_code"]] == [None] * 4


def test_ignored_and_unlisted_codes_leave_both_sides():
    worked = [case(["I10", "Z79.4"], {"Z79.01": 0.9, "I10": 0.8})]
    for options in ({"ignore": ["Z79"]}, {"ignore": "z79 V"}, {"only": ["I10"]}):
        assert values(score(worked, "icd10cm", **options)["codes"], "f1", "map") == [1, 1]
    with pytest.raises(ValueError, match="No ICD-10-CM code starts with '285'"):
        score(worked, "icd10cm", ignore=["285"])


def test_procedures_are_codes_without_a_chapter():
    results = score([case(["proc:40.19", "401.9"], {"proc:40.11": 0.9, "401.9": 0.8}, "icd9cm")], "icd9cm")
    assert [results["codes"]["hit"], results["categories"]["hit"], results["chapters"]["by_codes"]["labelled"]] == [
        1,
        2,
        1,
    ]


def test_any_gem_target_counts_and_prefixes_are_in_the_labels_system():
    # R65.21 has two targets that are coded together. V15.82 is a history, and V58.61 is Z79.01.
    labels = ["R65.21", "Z87.891", "D50.9", "I10"]
    scores = {"785.52": 0.9, "995.92": 0.9, "V15.82": 0.9, "V58.61": 0.9, "280.0": 0.8}
    results = score([case(labels, scores)], "icd9cm", ignore=["Z79", "V"])
    assert [results["codes"][count] for count in ("right", "assigned", "hit", "labelled")] == [3, 4, 2, 4]
    assert values(results["categories"], "precision", "recall") == [1, 0.75]


def test_one_chapter_is_scored_on_its_own_codes_across_systems():
    chapters = get_system("icd9cm").select_chapters([4])
    worked = [
        case(["I88.0", "I10"], {"289.2": 0.9}, sums={4: 1.0}, principal="I88.0"),
        case(["D86.9"], {"285.9": 0.1}, sums={4: 0.0}),
        case(["D62"], {}, sums={4: 0.3}),
        case(["I10"], {"285.9": 0.6}, sums={4: 0.9}),
    ]
    results = score(worked, "icd9cm", chapters, {4: BANDS})
    [chapter] = results["each_chapter"]
    assert (results["codes"]["hit"], results["codes"]["labelled"], chapter["wrong_notes"]) == (1, 2, 2)
    assert values(chapter["sum"], "review_share", "error_outside_review") == pytest.approx([1 / 4, 1 / 3], abs=1e-6)
    assert results["principal"] is None
    assert "Notes wrong on any code       2" in summary(results)


def test_frequency_groups_follow_the_training_notes():
    training = [case(["I10", "D64.9"][: 1 + (at > 0)], {})[0] for at in range(10)]
    worked = [case(["I10", "D64.9", "E11.9"], {"I10": 0.9, "N17.9": 0.9, "E11.9": 0.9})]
    groups = score(worked, "icd10cm", training_notes=training)["by_frequency"]
    counts = {name: (group["labelled"], group["assigned"], group["hit"]) for name, group in groups.items()}
    assert counts == {"unseen": (1, 2, 1), "rare": (1, 0, 0), "frequent": (1, 1, 1)}


def test_calibration_counts_scores_on_an_edge_with_those_above():
    worked = [case(["I10", "K21.9"], {"I10": 0.9, "D64.9": 1.0, "E11.9": 0.7, "N17.9": 0.0})] * 10
    calibration = score(worked, "icd10cm")["calibration"]
    assert values(calibration, "share", "precision") == pytest.approx([2 / 3, 1 / 2], abs=1e-6)
    filled = {row["from"]: (row["codes"], row["right"]) for row in calibration["reliability"] if row["codes"]}
    assert filled == {0: (10, 0), 0.7: (10, 0), 0.9: (20, 0.5)}


def test_the_principal_is_judged_at_three_characters_beside_the_first_listed():
    scores = {"D50.0": 0.9, "I10": 0.6, "R50.9": 0.1}
    worked = [
        case(["D50.9"], scores, principal="D50.9", listed=["R50.9", "D50.0"]),
        case(["I10"], scores, principal="I10", listed=["I10", "D50.0"]),
        case(["I10"], scores),
    ]
    principal = score(worked, "icd10cm")["principal"]
    assert principal["notes"] == 2
    assert values(principal, "suggested", "first_listed", "first_assigned", "gain_on_first_listed") == [0.5, 0.5, 1, 0]


@pytest.mark.filterwarnings("error")
def test_a_report_is_written_when_nothing_is_labelled_or_found(tmp_path):
    bands = {"reject_below": -numpy.inf, "threshold": numpy.inf, "accept_from": numpy.inf}
    results = score([case([], {})], "icd9cm", get_system("icd9cm").select_chapters([4]), {4: bands}, training_notes=[])
    write_report(results, tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text()) == results
    assert results["codes"]["f1"]["value"] is None
    assert results["each_chapter"][0]["sum"]["review_share"]["value"] == 1
    assert "Micro-F1                      -" in summary(results)


@pytest.mark.parametrize(
    ("worked", "options", "message"),
    [
        ([], {}, "no labelled notes"),
        ([case(["I10"], {}), case(["401.9"], {}, "icd9cm")], {}, "note 2 is in icd9cm"),
        ([case(["I10"], {})], {"training_notes": [case(["401.9"], {}, "icd9cm")[0]]}, "training notes are labelled"),
        ([case(["I10"], {})], {"resamples": -1}, "0 or more"),
    ],
)
def test_what_cannot_be_scored_is_refused(worked, options, message):
    with pytest.raises(ValueError, match=message):
        score(worked, "icd10cm", **options)

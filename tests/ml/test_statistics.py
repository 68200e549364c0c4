"""Entity weights, review bands and counts by fold."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_icdchap.ml.bands import Bands, fit_bands
from spacy_icdchap.ml.tally import ALL_FOLDS, FOLDS, INHERITED, Tally
from spacy_icdchap.ml.weighting import Counts, build_paper_weights_v1, build_precision_weights_v1, paper_weights

IN_CHAPTER = {"anemia": 46, "diarrhea": 28, "renal": 35, "stenosis": 35, "chronic": 29}
IN_REST = {"anemia": 6, "diarrhea": 17, "renal": 32, "stenosis": 35, "chronic": 35}
quick = settings(derandomize=True, max_examples=100, deadline=None)


@pytest.mark.parametrize(
    ("stage", "weights"),
    [
        ("original", {name: count / 100 for name, count in IN_CHAPTER.items()}),
        ("debiased", {"anemia": 0.40, "diarrhea": 0.11, "renal": 0.03}),
        ("influenced", {"anemia": 0.80, "diarrhea": 0.22, "renal": 0.03, "bone marrow": 0.5}),
    ],
)
def test_the_papers_worked_weights(stage, weights):
    counts = Counts(IN_CHAPTER, IN_REST, 100, 100, bool, ["bone marrow"])
    assert build_paper_weights_v1(stage)(counts).listed == pytest.approx(weights)


def test_the_papers_cut_offs():
    assert paper_weights({"a": 0.4, "b": 0.2}, {"a": 0.3}, top=1) == {"a": 0.1}
    with pytest.raises(ValueError, match="original, debiased, influenced"):
        paper_weights({}, {}, "doubled")


def test_precision_weights_favour_telling_entities_and_leave_out_other_chapters():
    listed, unseen = build_precision_weights_v1()(Counts(IN_CHAPTER, IN_REST, 100, 300, "renal".__ne__, ["marrow"]))
    assert listed["anemia"] > listed["diarrhea"] > listed["stenosis"] > 0
    assert "renal" not in listed and listed["marrow"] == unseen > 0


def test_bands_are_half_open():
    bands = Bands(threshold=1, reject_below=0.5, accept_from=2)
    assert [bands.band(total) for total in (0.49, 0.5, 1.99, 2)] == ["reject", "review", "review", "accept"]


def test_separable_sums_need_no_review():
    bands = fit_bands(np.array([0, 0, 1, 3, 4.0]), np.array([0, 0, 0, 1, 1], bool), 0.05)
    assert bands[:3] == (2, 2, 2) and bands.probability(0) < 0.5 < bands.probability(4)


@quick
@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), min_size=1, max_size=60), st.sampled_from([0.05, 0.3]))
def test_each_side_of_the_review_band_keeps_its_error_rate(notes, rate):
    sums, positive = np.array([total / 2 for total, _ in notes]), np.array([label for _, label in notes])
    bands = fit_bands(sums, positive, rate)
    rejected, accepted = sums < bands.reject_below, sums >= bands.accept_from
    assert 0 < bands.reject_below <= bands.threshold <= bands.accept_from
    assert (~positive[accepted]).sum() <= rate * accepted.sum()
    assert positive[rejected].sum() <= rate * rejected.sum() or not sums[rejected].any()
    assert 0 <= bands.probability(0) <= bands.probability(4) <= 1


@quick
@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, FOLDS - 1), st.booleans()), min_size=2, max_size=30))
def test_a_tally_leaves_the_asking_fold_out(rows):
    tally, (keys, folds, right) = Tally(), map(np.array, zip(*rows, strict=True))
    for part in (slice(1), slice(1, None)):
        tally.add(keys[part], folds[part], right[part])
    for key, fold in [(rows[0][0], rows[0][1]), (rows[0][0], ALL_FOLDS), (9, 0)]:
        counted = (keys == key) & (folds != fold)
        assert np.concatenate(tally.counts(np.array([key]), np.array([fold]))).tolist() == [
            counted.sum(),
            right[counted].sum(),
        ]


def test_new_counts_outweigh_inherited_ones_and_leave_the_rest():
    earlier = Tally()
    earlier.add(np.repeat([1, 2], 50), np.zeros(100, int), np.ones(100, bool))
    tally = Tally.from_dict(earlier.to_dict())
    tally.add(np.full(6, 1), np.arange(6), np.zeros(6, bool))
    seen, right = tally.counts(np.array([1, 2]), np.full(2, ALL_FOLDS))
    assert (seen.tolist(), right.tolist()) == ([6 + INHERITED, 50], [INHERITED, 50])

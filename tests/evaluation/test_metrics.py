import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from spacy_icdchap.evaluation.chapter_figures import faulty_thresholds
from spacy_icdchap.evaluation.metrics import Bootstrap, area_under_roc, best_threshold, constant_baseline, overlap


@pytest.fixture
def sample():
    rng = numpy.random.default_rng(0)
    truth = rng.random(400) < 0.3
    return truth, numpy.maximum(0, rng.normal(truth, 1)).round(1)


def test_average_precision_and_auc_equal_scikit_learn_with_ties(sample):
    truth, scores = sample
    found = Bootstrap(len(truth), 50).average_precision(truth, scores)
    assert found["value"] == pytest.approx(average_precision_score(truth, scores), abs=1e-6)
    assert found["low"] < found["value"] < found["high"]
    negatives = scores[~truth]
    sparse = area_under_roc(scores[truth], negatives[negatives > 0], unscored=(negatives == 0).sum())
    assert sparse == pytest.approx(roc_auc_score(truth, scores))


def test_best_threshold_is_the_best_of_all(sample):
    truth, scores = sample
    best = max(f1_score(truth, scores >= threshold) for threshold in set(scores))
    assert f1_score(truth, scores >= best_threshold(truth, scores)) == best
    assert best_threshold(truth & False, scores) is None


def test_the_interval_of_a_share_is_the_binomial_one_and_follows_the_seed(sample):
    truth, _ = sample
    first, again, other = (Bootstrap(400, seed=seed).ratio(truth, numpy.ones(400)) for seed in (0, 0, 1))
    assert first == again != other
    assert first["high"] - first["low"] == pytest.approx(2 * 1.96 * truth.std() / 20, rel=0.1)
    assert Bootstrap(400, 0).ratio(truth, numpy.ones(400)) == {"value": truth.mean(), "low": None, "high": None}


@pytest.mark.parametrize(("positives", "scored"), [(9, False), (10, True)])
def test_under_ten_positives_give_counts_and_no_score(positives, scored):
    truth = numpy.arange(30) < positives
    bootstrap = Bootstrap(30, 10)
    found = bootstrap.binary_scores(overlap(truth, truth))
    assert found["labelled"] == found["hit"] == positives
    assert (found["f1"] is not None) is (bootstrap.average_precision(truth, truth * 1.0) is not None) is scored
    assert found["constant_f1"] == (0.5 if scored else None)


def test_the_constant_baseline_takes_the_labels_that_pay():
    expected = {"size": 2, "precision": 0.7, "recall": 0.875, "f1": 28 / 36}
    assert constant_baseline(numpy.array([1, 8, 6, 1]), 10) == pytest.approx(expected, abs=1e-6)


def test_a_sum_on_an_edge_belongs_to_the_range_above():
    bands = {"reject_below": 0.3, "threshold": 0.6, "accept_from": 0.9}
    table = faulty_thresholds(numpy.array([False, True, False, True]), numpy.array([0, 0.3, 0.6, 0.9]), bands)
    assert [(row["from"], row["band"], row["errors"], row["faulty"]) for row in table] == [
        (0, "reject", 0, False),
        (0.3, "review", 1, True),
        (0.6, "review", 1, True),
        (0.9, "accept", 0, False),
    ]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.tuples(st.booleans(), st.integers(-300, 9000).map(lambda n: n / 100)), min_size=1, max_size=20),
    st.lists(st.sampled_from([-numpy.inf, 0, 0.1, 0.35, 2, 200, numpy.inf]), min_size=3, max_size=3).map(sorted),
)
def test_ranges_count_each_note_and_each_error_once(notes, edges):
    truth, sums = map(numpy.array, zip(*notes, strict=True))
    table = faulty_thresholds(truth, sums, dict(zip(("reject_below", "threshold", "accept_from"), edges, strict=True)))
    assert sum(row["notes"] for row in table) == len(notes)
    assert sum(row["errors"] for row in table) == (truth != (sums >= edges[1])).sum()

import numpy as np
import pytest
from thinc.api import fix_random_seed

from spacy_icdchap.ml.encoders import build_bigru_encoder_v1
from spacy_icdchap.ml.note_attention import add_codes
from spacy_icdchap.ml.ranker import N_RIVALRIES, Candidates, Rivalry, build_code_ranker_v1
from spacy_icdchap.ml.segments import Segments

WIDTH, STEP = 6, 2**-13


@pytest.fixture
def batch():
    """Two notes; five mentions of three candidates, two of which also attend to their whole note."""
    rng, candidate = np.random.default_rng(0), np.array([0, 0, 1, 2, 2])
    return Candidates(
        segments=Segments(np.arange(9, dtype="uint32"), np.arange(9) % 3, np.array([3, 2, 4]), list),
        features=rng.normal(size=(5, 3)).astype("float32"),
        code_keys=np.array([[1, 2], [3, 2], [4, 5]])[candidate],
        head=np.array([1, 3, 1, 6, 8]),
        window_start=np.array([0, 3, 0, 5, 6]),
        window_end=np.array([3, 5, 2, 8, 9]),
        candidate=candidate,
        rivalries=[Rivalry(np.arange(5), np.array([0, 0, 0, 1, 1]), candidate, np.ones(5, bool))] * N_RIVALRIES,
        note_lengths=np.array([5, 4]),
        attended=np.array([1, 2]),
        attended_rows=[np.array([0]), np.array([1])],
    )


@pytest.fixture
def model():
    fix_random_seed(0)
    encoder = build_bigru_encoder_v1(width=4, hidden=2, rows=16, dropout=0.0)
    model = build_code_ranker_v1(encoder, WIDTH, code_rows=8, dropout=0.0, context_dropout=0.0)
    model.set_dim("nI", 3)
    model.initialize()
    add_codes(model.get_ref("note"), [0.0, 0.0])
    for layer, name in parameters(model):
        layer.set_param(name, np.random.normal(0, 0.5, layer.get_param(name).shape).astype("float32"))
    return model


def parameters(model):
    return [(layer, name) for layer in model.walk() for name in layer.param_names]


def test_gradients_match_central_differences(model, batch):
    model.get_ref("second").get_param("W")[WIDTH:] = 0  # By design, no gradient flows back through these inputs.
    d_logits = np.random.normal(size=(3, 3)).astype("float32")
    model.begin_update(batch)[1](d_logits)
    for layer, name in parameters(model):
        value, losses = layer.get_param(name), []
        direction = np.random.normal(size=value.shape).astype("float32")
        for sign in (1, -1, 0):
            layer.set_param(name, value + sign * STEP * direction)
            losses.append((model.predict(batch).logits * d_logits).sum())
        slope = (losses[0] - losses[1]) / (2 * STEP)
        assert slope != 0
        assert (layer.get_grad(name) * direction).sum() == pytest.approx(slope, rel=0.01, abs=5e-3), (layer.name, name)


def test_a_mention_changes_its_rivals_final_scores_and_no_others(model, batch):
    before = model.predict(batch).logits
    batch.features[0] += 1
    changed = model.predict(batch).logits != before
    assert changed[:, :2].tolist() == [[True, True], [False, True], [False, False]]

import tracemalloc

import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from thinc.api import Adam

from spacy_icdchap.ml import note_attention
from spacy_icdchap.ml.note_attention import NoteAttention, add_codes
from spacy_icdchap.ml.window_attention import WindowAttention

NONE = numpy.zeros(0, dtype="int64")
LENGTHS = numpy.array([4, 0, 1, 2, 5])
CODES = [numpy.array(rows, dtype="int64") for rows in ([2, 0, 3], [1, 2], [0], [], [3, 1, 2, 0])]


@pytest.fixture
def rng():
    return numpy.random.default_rng(0)


@pytest.fixture
def tokens(rng):
    return rng.normal(size=(12, 4))


@pytest.fixture
def model(rng, monkeypatch):
    monkeypatch.setattr(note_attention, "TILE_CELLS", 10)
    model = NoteAttention(4).initialize()
    add_codes(model, [-1.0, -2.0, -3.0, -4.0])
    for name in "QO":
        model.set_param(name, rng.normal(size=(4, 4)).astype("float32"))
    return model


def softmax(scores):
    return numpy.exp(scores) / numpy.exp(scores).sum()


def assert_gradient(gradient, array, loss):
    """Compare with central differences, moving the array in place."""
    expected = numpy.zeros(array.shape)
    for index in numpy.ndindex(array.shape):
        value = array[index]
        for sign in (1, -1):
            array[index] = value + sign / 1024
            expected[index] += sign * loss() * 512
        array[index] = value
    assert gradient.dtype == "float32"
    assert_allclose(gradient, expected, atol=1e-3)


def test_window_outputs_and_gradients(rng, tokens):
    starts, ends = numpy.array([0, 2, 2, 11, 0]), numpy.array([3, 7, 7, 12, 12])
    queries, dY = rng.normal(size=(2, 5, 4))
    layer, inputs = WindowAttention().initialize(), (tokens, queries, starts, ends)
    expected = [softmax(tokens[a:b] @ q / 2) @ tokens[a:b] for q, a, b in zip(queries, starts, ends, strict=True)]
    assert_allclose(layer.predict(inputs), expected, atol=1e-12)
    for gradient, array in zip(layer.begin_update(inputs)[1](dY), (tokens, queries), strict=True):
        assert_gradient(gradient, array, lambda: (layer.predict(inputs) * dY).sum())


@pytest.mark.parametrize("n", [0, 12])
def test_no_windows(tokens, n):
    Y, backprop = WindowAttention().begin_update((tokens[:n], tokens[:0], NONE, NONE))
    d_tokens, d_queries = backprop(Y)
    assert Y.shape == d_queries.shape == (0, 4)
    assert_array_equal(d_tokens, numpy.zeros((n, 4)))


def test_note_logits_and_peaks(model, tokens):
    queries, outputs, biases = (model.get_param(name) for name in "QOb")
    expected = []
    for start, length, rows in zip(LENGTHS.cumsum() - LENGTHS, LENGTHS, CODES, strict=True):
        X = tokens[start : start + length]
        for row in rows:
            weights = softmax(X @ queries[row])
            expected.append((weights @ X @ outputs[row] + biases[row], start + weights.argmax() if length else -1))
    assert_allclose(numpy.transpose(model.predict((tokens, LENGTHS, CODES))), expected, atol=1e-12)


def test_note_gradients(model, rng, tokens):
    inputs, d_logits = (tokens, LENGTHS, CODES), rng.normal(size=10)
    d_tokens = model.begin_update(inputs)[1](d_logits)
    for gradient, array in [(d_tokens, tokens), *((model.get_grad(name), model.get_param(name)) for name in "QOb")]:
        assert_gradient(gradient, array, lambda: model.predict(inputs)[0] @ d_logits)


def test_no_notes_and_no_codes(model, tokens):
    model.from_bytes(NoteAttention(4).to_bytes())
    assert model.get_param("Q").shape == (0, 4)
    for inputs in [(tokens[:0], NONE, []), (tokens, numpy.array([12]), [NONE])]:
        (logits, peaks), backprop = model.begin_update(inputs)
        assert logits.shape == peaks.shape == (0,)
        assert_array_equal(backprop(logits), numpy.zeros_like(inputs[0]))
        model.finish_update(Adam())


def test_added_codes_keep_the_old_ones_and_train_and_reload(model, tokens):
    inputs = (tokens, numpy.array([12]), [numpy.arange(5)])
    old = (*inputs[:2], [numpy.arange(4)])
    model.begin_update(old)[1](numpy.ones(4))
    before = model.predict(old)[0]
    add_codes(model, [-7.0])
    assert_allclose(model.predict(inputs)[0], [*before, -7.0])
    model.begin_update(inputs)[1](numpy.ones(5))
    model.finish_update(Adam(0.1))
    assert model.predict(inputs)[0][4] < -7.0
    assert_array_equal(NoteAttention(4).from_bytes(model.to_bytes()).predict(inputs), model.predict(inputs))


def test_memory_is_bounded_for_every_code_on_a_long_note(rng):
    model = NoteAttention(4)
    add_codes(model, numpy.zeros(8900))
    tracemalloc.start()
    (logits, _), backprop = model.begin_update((rng.normal(size=(5000, 4)), numpy.array([5000]), [numpy.arange(8900)]))
    backprop(logits + 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * 2**20

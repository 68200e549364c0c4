import socket
import subprocess
import sys

import numpy
import pytest
import spacy
from numpy.testing import assert_allclose, assert_array_equal
from thinc.api import Adam, fix_random_seed, set_dropout_rate

from spacy_icdchap.ml import encoders
from spacy_icdchap.ml.segments import Segments

SENTENCES = [
    "Iron deficiency anemia , on ferrous sulfate",
    "Afebrile",
    "\n",
    "No melena \n seen",
    "Platelets were 40 K",
]
TABLE = {"width": 8, "rows": 101, "dropout": 0.25}
MINILM = {
    "@architectures": "spacy-transformers.Tok2VecTransformer.v3",
    "name": "sentence-transformers/all-MiniLM-L6-v2",
    "get_spans": {"@span_getters": "spacy-transformers.strided_spans.v1", "window": 128, "stride": 96},
    "pooling": {"@layers": "reduce_mean.v1"},
    "tokenizer_config": {"use_fast": True},
}
CONFIGS = {
    "bigru": (encoders.build_bigru_encoder_v1, {"hidden": 4, **TABLE}),
    "transformer": (encoders.build_transformer_encoder_v1, {"heads": 2, "feed_forward": 6, "depth": 2, **TABLE}),
    "minilm": (encoders.build_pretrained_encoder_v1, {"tok2vec": MINILM, "width": 8}),
}


def build(name, **settings):
    fix_random_seed(0)
    builder, config = CONFIGS[name]
    return builder(**spacy.registry.resolve({"model": config | settings})["model"])


def segments(sentences):
    words = [word for sentence in sentences for word in sentence.split(" ")]
    return Segments(
        keys=numpy.array([spacy.strings.hash_string(word) % 2**32 for word in words], dtype="uint32"),
        tags=numpy.array([len(word) for word in words], dtype="int64"),
        lengths=numpy.array([len(sentence.split(" ")) for sentence in sentences], dtype="int32"),
        words=lambda: words,
    )


@pytest.fixture(scope="module", params=CONFIGS)
def name(request):
    if request.param == "minilm":
        pytest.importorskip("spacy_transformers")
    return request.param


@pytest.fixture(scope="module")
def encoder(name):
    return build(name).initialize()


def test_a_segment_is_encoded_the_same_alone_as_in_a_batch(name, encoder):
    sentences = [*SENTENCES, " ".join(["pancytopenia"] * 600)]
    together = encoder.predict(segments(sentences))
    alone = numpy.concatenate([encoder.predict(segments([sentence])) for sentence in sentences])
    assert together.dtype == "float64"
    assert together.shape[1] == encoder.get_dim("nO") == 8
    assert_allclose(together, alone, rtol=0, atol=1e-4 if name == "minilm" else 1e-12)


def test_no_segments(encoder):
    assert encoder.predict(segments([])).shape == (0, 8)
    Y, backprop = encoder.begin_update(segments([]))
    backprop(Y)
    assert Y.shape == (0, 8)


def test_tags_change_the_output(encoder):
    batch = segments(SENTENCES)
    before = encoder.predict(batch)
    batch.tags[0] = 31
    assert not numpy.allclose(encoder.predict(batch)[0], before[0])


def test_it_learns_and_reloads_offline(name, encoder, monkeypatch):
    batch = segments(SENTENCES)
    before = encoder.predict(batch)
    target = numpy.random.default_rng(0).choice([-0.5, 0.5], before.shape)
    optimizer = Adam(1e-4 if name == "minilm" else 0.05)
    for _ in range(8 if name == "minilm" else 60):
        Y, backprop = encoder.begin_update(batch)
        assert Y.dtype == "float32"
        backprop(Y - target)
        encoder.finish_update(optimizer)
    after = encoder.predict(batch)
    assert ((after - target) ** 2).sum() < 0.7 * ((before - target) ** 2).sum()
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("Loading used the network"))
    assert_array_equal(build(name).from_bytes(encoder.to_bytes()).predict(batch), after)


@pytest.mark.parametrize("kind", ["bigru", "transformer"])
def test_embedding_gradients_match_finite_differences_under_dropout(kind):
    model, batch = build(kind).initialize(), segments(SENTENCES * 2)

    def run():
        numpy.random.seed(1)
        return model.begin_update(batch)

    rng = numpy.random.default_rng(0)
    Y, backprop = run()
    dY = rng.normal(size=Y.shape)
    backprop(dY)
    for table in model.layers[0].layers:
        E = table.get_param("E")
        step = rng.normal(scale=1e-4, size=E.shape).astype("float32")
        losses = []
        for moved in (E + step, E - step, E):
            table.set_param("E", moved)
            losses.append((run()[0] * dY).sum())
        assert (losses[0] - losses[1]) / 2 == pytest.approx((table.get_grad("E") * step).sum(), rel=0.02)


def test_the_configured_dropout_holds():
    model = build("bigru").initialize()
    set_dropout_rate(model, 0.9)
    (vectors, _), _ = model.layers[0].begin_update(segments(SENTENCES * 50))
    assert (vectors == 0).mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(("settings", "message"), [({"heads": 3}, "3 heads"), ({"dropout": 1.0}, "dropout is 1.0")])
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        build("transformer", **settings)


def test_the_module_imports_without_torch():
    code = "import sys; sys.modules['torch'] = None; import spacy_icdchap.ml.encoders"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_frozen_model_keeps_its_vectors_while_the_projection_learns():
    pytest.importorskip("spacy_transformers")
    encoder, batch = build("minilm", frozen=True).initialize(), segments(SENTENCES)
    docs = [spacy.blank("en")("iron deficiency")]
    vectors, before = encoder.layers[0].predict(docs)[0], encoder.predict(batch)
    Y, backprop = encoder.begin_update(batch)
    backprop(Y)
    encoder.finish_update(Adam(0.01))
    assert_array_equal(encoder.layers[0].predict(docs)[0], vectors)
    assert not numpy.allclose(encoder.predict(batch), before)

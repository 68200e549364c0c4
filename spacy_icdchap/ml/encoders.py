"""The registered encoders. Each turns Segments into one vector a token, [n, nO]."""

from collections.abc import Callable
from typing import Any

import numpy
from spacy.tokens import Doc
from spacy.training.batchers import minibatch_by_words
from spacy.vocab import Vocab
from thinc.api import Model, chain, glorot_uniform_init
from thinc.types import Floats2d

from .embed import Embed, Table
from .gru import BiGRU
from .segments import N_TAGS, Segments, precision
from .transformer import Transformer

PRETRAINED_BATCH_WORDS = 512  # Segments of like length run together, in batches of about this many tokens.


def build_bigru_encoder_v1(width: int, hidden: int, rows: int, dropout: float) -> Model[Segments, Floats2d]:
    """A BiGRU of `hidden` units each way, over a table of `rows` embeddings of `width`. nO is 2 * hidden."""
    return _embed_and_read(Embed(width, rows, dropout), BiGRU(width, hidden))


def build_transformer_encoder_v1(
    width: int, heads: int, feed_forward: int, depth: int, rows: int, dropout: float
) -> Model[Segments, Floats2d]:
    """`depth` Transformer blocks over a table of `rows` embeddings. nO is `width`."""
    return _embed_and_read(Embed(width, rows, dropout), Transformer(width, heads, feed_forward, depth, dropout))


def _embed_and_read(embed: Model, read: Model) -> Model[Segments, Floats2d]:
    model: Model = chain(embed, read)
    model.set_dim("nO", read.get_dim("nO"))
    return model


def build_pretrained_encoder_v1(
    tok2vec: Model[list[Doc], list[Floats2d]], width: int, frozen: bool = False
) -> Model[Segments, Floats2d]:
    """Run `tok2vec` on each segment as a Doc, project to `width` and add the tag's embedding. nO is `width`.

    A `frozen` tok2vec only predicts, which spares its backward pass.
    """
    layers: list[Model] = [tok2vec, Table(N_TAGS, width)]
    return Model(
        "pretrained",
        forward_pretrained,
        init=init_pretrained,
        layers=layers,
        dims={"nO": width},
        params={"W": None},
        attrs={"frozen": frozen},
    )


def init_pretrained(model: Model, X: Any = None, Y: Any = None) -> None:
    tok2vec, tag_table = model.layers
    sample = [Doc(Vocab(), words=["iron", "deficiency"])]
    tok2vec.initialize(X=sample)
    tag_table.initialize()
    model.set_param("W", glorot_uniform_init(model.ops, (tok2vec.predict(sample)[0].shape[1], model.get_dim("nO"))))


def forward_pretrained(model: Model, segments: Segments, is_train: bool) -> tuple[Any, Callable]:
    xp = model.ops.xp
    tok2vec, tag_table = model.layers
    W = xp.asarray(model.get_param("W"), dtype=precision(is_train))
    words, lengths = segments.words(), segments.lengths.tolist()
    spans = [range(end - length, end) for end, length in zip(numpy.cumsum(lengths), lengths, strict=True)]
    vocab = Vocab()  # A new one for each call, so that no word of a note outlives it.
    X = xp.empty((len(words), len(W)), dtype=W.dtype)
    batches, is_tuned = [], is_train and not model.attrs["frozen"]
    for batch in minibatch_by_words(sorted(spans, key=len), PRETRAINED_BATCH_WORDS):
        vectors, callback = tok2vec([Doc(vocab, words=words[span.start : span.stop]) for span in batch], is_tuned)
        for span, rows in zip(batch, vectors, strict=True):
            X[span.start : span.stop] = rows
        if is_tuned:
            batches.append((batch, callback))
    tags, backprop_tags = tag_table(segments.tags, is_train)

    def backprop(dY: Any) -> None:
        dY = xp.asarray(dY, dtype="float32")
        backprop_tags(dY)
        model.inc_grad("W", X.T @ dY)
        dX = dY @ W.T
        for batch, callback in batches:
            callback([dX[span.start : span.stop] for span in batch])

    return X @ W + tags, backprop

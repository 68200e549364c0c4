"""The code model: one network, shared by all codes, that scores each candidate from its mentions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from thinc.api import Model
from thinc.types import Floats2d

from ..text.arrays import Array, group_max
from .dense import Dense
from .embed import Table, sample_dropout
from .note_attention import NoteAttention
from .segments import Segments
from .window_attention import WindowAttention

N_RIVALRIES = 4


class Rivalry(NamedTuple):
    """Groups of mentions that compete, a row for each membership. `own` numbers each candidate's part of a group."""

    mention: Array
    group: Array
    own: Array
    counts: Array  # Whether this membership counts against the others


@dataclass
class Candidates:
    """m mentions of c candidates, each candidate's in one run. Token indices point into `segments`."""

    segments: Segments
    features: Array  # [m, n_features]
    code_keys: Array  # [m, 2]: hashes of the code and of its category
    head: Array  # [m]: the mention's last token
    window_start: Array
    window_end: Array
    candidate: Array  # [m]
    rivalries: list[Rivalry]
    note_lengths: Array  # [notes], in tokens
    attended: Array  # The candidates that have attention of their own over the whole note, in note order,
    attended_rows: list[Array]  # and note by note their rows in that layer.


class Scores(NamedTuple):
    logits: Array  # [c, 3]: the first reading, the final one, and being the principal diagnosis
    mentions: Array  # [m]: each mention's logit
    peaks: Array  # For each attended candidate, the token that it attends to most


def build_code_ranker_v1(
    encoder: Model[Segments, Floats2d], width: int, code_rows: int, dropout: float, context_dropout: float
) -> Model[Candidates, Scores]:
    """Each code is the query of an attention over the window around its mentions.

    A first network reads that beside the mention's features. A second also sees how the mention's rivals did.
    `context_dropout` is the share of mentions that train on their features alone.
    """
    size = encoder.get_dim("nO")
    layers: dict[str, Model] = {
        "encoder": encoder,
        "codes": Table(code_rows, size),
        "window": WindowAttention(),
        "note": NoteAttention(size),
        "first": Dense(width, dropout=dropout),
        "first_output": Dense(1, relu=False),
        "second": Dense(width, dropout=dropout),
        "second_output": Dense(2, relu=False),
    }
    refs: dict[str, Model | None] = dict(layers)
    return Model(
        "code_ranker",
        forward,
        init=init,
        layers=list(layers.values()),
        refs=refs,
        dims={"nI": None},
        attrs={"dropout": context_dropout},
    )


def init(model: Model, X: Any = None, Y: Any = None) -> None:
    size, width = model.get_ref("encoder").get_dim("nO"), model.get_ref("first").get_dim("nO")
    inputs = {"first": model.get_dim("nI") + size, "second": width + N_RIVALRIES + 2}
    for name in ("first", "first_output", "second", "second_output"):
        model.get_ref(name).set_dim("nI", inputs.get(name, width))
    for layer in model.layers:
        layer.initialize()
    codes = model.get_ref("codes")
    codes.set_param("E", model.ops.xp.zeros_like(codes.get_param("E")))  # An unseen code adds nothing.


def forward(model: Model, batch: Candidates, is_train: bool) -> tuple[Scores, Callable]:
    ops = model.ops
    layer = model.get_ref
    context, tokens, backprop_context = _read_context(model, batch, is_train)
    (note_logits, peaks), backprop_note = layer("note")((tokens, batch.note_lengths, batch.attended_rows), is_train)
    inputs = ops.xp.concatenate([ops.xp.asarray(batch.features), context], axis=1)
    hidden, backprop_first = layer("first")(inputs, is_train)
    first, backprop_first_output = layer("first_output")(hidden, is_train)
    first = ops.to_numpy(first) - 3  # Most candidates are wrong.
    first_pooled, unpool_first = _pool(first, batch.candidate)

    # The second network takes these as given: no gradient flows back through them.
    support = sigmoid(first[:, 0])
    given = [
        first[:, 0] / 4,
        first_pooled[batch.candidate, 0] / 4,
        *(_rival_mass(each, support) for each in batch.rivalries),
    ]
    inputs = ops.xp.concatenate([hidden, ops.xp.asarray(np.stack(given, axis=1), dtype=hidden.dtype)], axis=1)
    second_hidden, backprop_second = layer("second")(inputs, is_train)
    second, backprop_second_output = layer("second_output")(second_hidden, is_train)
    second = ops.to_numpy(second) + first
    second_pooled, unpool_second = _pool(second, batch.candidate)
    second_pooled[batch.attended, 0] += ops.to_numpy(note_logits)

    def backprop(d_logits: Array) -> None:
        d_second = unpool_second(d_logits[:, 1:])
        d_first = unpool_first(d_logits[:, :1]) + d_second.sum(axis=1, keepdims=True)
        d_hidden = backprop_second(backprop_second_output(ops.asarray(d_second)))[:, : hidden.shape[1]]
        d_inputs = backprop_first(d_hidden + backprop_first_output(ops.asarray(d_first)))
        d_tokens = backprop_note(d_logits[batch.attended, 1]) if len(batch.attended) else 0
        backprop_context(d_inputs[:, batch.features.shape[1] :], d_tokens)

    return Scores(np.concatenate([first_pooled, second_pooled], axis=1), second[:, 0], ops.to_numpy(peaks)), backprop


def _read_context(model: Model, batch: Candidates, is_train: bool) -> tuple[Any, Any, Callable]:
    """What each mention's window says to its code, and the token vectors."""
    ops, table = model.ops, model.get_ref("codes")
    tokens, backprop_tokens = model.get_ref("encoder")(batch.segments, is_train)
    rows, backprop_codes = table(batch.code_keys.T.ravel() % table.get_dim("nV"), is_train)
    code, head = rows[: len(batch.head)] + rows[len(batch.head) :], ops.xp.asarray(batch.head, dtype="int32")
    queries = code + tokens[head]
    window, backprop_window = model.get_ref("window")((tokens, queries, batch.window_start, batch.window_end), is_train)
    drop = sample_dropout(model, (len(window), 1), is_train)

    def backprop(d_context: Any, d_note_tokens: Any) -> None:
        d_context = drop(d_context)
        d_tokens, d_queries = backprop_window(d_context)
        ops.scatter_add(d_tokens, head, ops.as_contig(d_queries))
        backprop_tokens(d_tokens + d_note_tokens)
        backprop_codes(ops.xp.tile(d_queries + d_context, (2, 1)))

    return drop(window + code), tokens, backprop


def sigmoid(logits: Array) -> Array:
    return 0.5 + np.tanh(logits / 2) / 2


def _pool(logits: Array, candidate: Array) -> tuple[Array, Callable]:
    """A soft maximum over each candidate's mentions."""
    starts = np.flatnonzero(np.diff(candidate, prepend=-1))
    best = np.maximum.reduceat(logits, starts)
    shares = np.exp(logits - best[candidate])
    totals = np.add.reduceat(shares, starts)
    return best + np.log(totals), lambda d_pooled: (d_pooled / totals)[candidate] * shares


def _rival_mass(rivalry: Rivalry, support: Array) -> Array:
    """For each mention, the support of other candidates in the strongest of its groups."""
    mass = support[rivalry.mention] * rivalry.counts
    others = np.bincount(rivalry.group, mass)[rivalry.group] - np.bincount(rivalry.own, mass)[rivalry.own]
    return np.log1p(2 * group_max(rivalry.mention, others, len(support)))

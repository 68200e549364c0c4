"""Attention over a whole note for each code, as in CAML (Mullenbach et al., 2018)."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from thinc.api import Model
from thinc.types import Floats1d, Floats2d, Ints1d

from .segments import precision

TILE_CELLS = 2**18  # Attention weights in memory at once. Backprop computes them again.


def NoteAttention(width: int) -> Model[tuple[Floats2d, Ints1d, list[Ints1d]], tuple[Floats1d, Ints1d]]:
    """From tokens [n, width], note lengths [b] and each note's distinct code rows, give (logits, peaks) end to end.

    A peak is the index of the token that the code attends to most. An empty note gets the biases, and -1.
    Backprop takes d_logits and gives d_tokens. The layer has no codes until `add_codes`.
    """
    model: Model = Model("note_attention", forward, dims={"nI": width}, params=dict.fromkeys("QOb"))
    # The number of codes is no dim, because thinc refuses to change a dim when it loads.
    for name, shape in {"Q": (0, width), "O": (0, width), "b": (0,)}.items():
        model.set_param(name, model.ops.xp.zeros(shape, dtype="float32"))
    return model


def add_codes(model: Model, biases: Sequence[float] | Floats1d) -> None:
    """Append a code for each bias, which is its logit until it is trained. Train on with a new optimizer."""
    xp = model.ops.xp
    shape = (len(biases), model.get_dim("nI"))
    added = {"Q": xp.random.uniform(-0.1, 0.1, shape), "O": xp.zeros(shape), "b": xp.asarray(biases)}
    for name, rows in added.items():
        rows = rows.astype("float32")
        model.set_param(name, xp.concatenate([model.get_param(name), rows]))
        if model.has_grad(name):
            model.set_grad(name, xp.concatenate([model.get_grad(name), xp.zeros_like(rows)]))


def forward(model: Model, inputs: tuple[Any, Any, list[Any]], is_train: bool) -> tuple[Any, Callable]:
    xp = model.ops.xp
    tokens = xp.asarray(inputs[0], dtype=precision(is_train))
    queries, outputs, biases = (xp.asarray(model.get_param(name)) for name in "QOb")
    codes = xp.concatenate([xp.zeros(0, dtype="int64"), *(xp.asarray(rows, dtype="int64") for rows in inputs[2])])
    tiles = list(_tile(inputs[1].tolist(), [len(rows) for rows in inputs[2]]))

    def attend(note: slice, part: slice) -> tuple[Any, Any, Any]:
        """The weights [code, token] before they are divided by their sums, those sums [code, 1], and the peaks."""
        weights = queries[codes[part]].astype(tokens.dtype, copy=False) @ tokens[note].T
        best = weights.argmax(axis=1)
        weights -= weights[xp.arange(len(best)), best, None]
        xp.exp(weights, out=weights)
        return weights, weights.sum(axis=1, keepdims=True), best + note.start

    scores = xp.zeros(len(codes), dtype=tokens.dtype)
    peaks = xp.full(len(codes), -1, dtype="int32")
    for note, part in tiles:
        weights, sums, peaks[part] = attend(note, part)
        scores[part] = xp.einsum("cd,cd->c", weights @ tokens[note] / sums, outputs[codes[part]])

    def backprop(d_logits: Any) -> Any:
        d_logits = xp.asarray(d_logits, dtype=tokens.dtype)
        d_tokens, d_queries, d_outputs = (xp.zeros_like(array) for array in (tokens, queries, outputs))
        for note, part in tiles:
            rows, X = codes[part], tokens[note]
            weights, sums, _ = attend(note, part)
            weights *= d_logits[part, None] / sums
            d_scores = outputs[rows] @ X.T
            d_scores -= scores[part, None]
            d_scores *= weights
            d_queries[rows] += d_scores @ X
            d_outputs[rows] += weights @ X
            d_tokens[note] += d_scores.T @ queries[rows] + weights.T @ outputs[rows]
        d_biases = xp.zeros_like(biases)
        xp.add.at(d_biases, codes, d_logits)
        for name, gradient in zip("QOb", (d_queries, d_outputs, d_biases), strict=True):
            model.inc_grad(name, gradient)
        return d_tokens

    return (scores + biases[codes], peaks), backprop


def _tile(lengths: list[int], counts: list[int]) -> Iterator[tuple[slice, slice]]:
    """Pair each note's tokens with runs of its logits, of about TILE_CELLS weights each."""
    token = logit = 0
    for length, count in zip(lengths, counts, strict=True):
        if length:
            step = max(1, TILE_CELLS // length)
            for first in range(logit, logit + count, step):
                yield slice(token, token + length), slice(first, min(first + step, logit + count))
        token, logit = token + length, logit + count

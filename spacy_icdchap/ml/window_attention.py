"""Scaled dot-product attention of each query over its own short window of tokens."""

from collections.abc import Callable
from typing import Any

from thinc.api import Model
from thinc.types import Floats2d, Ints1d

from .segments import precision


def WindowAttention() -> Model[tuple[Floats2d, Floats2d, Ints1d, Ints1d], Floats2d]:
    """From tokens [n, d], queries [m, d], starts [m] and ends [m], give a weighted mean [m, d] of each window.

    Windows hold at least one token and may overlap. Backprop gives (d_tokens, d_queries).
    """
    return Model("window_attention", forward)


def forward(model: Model, inputs: tuple[Any, Any, Any, Any], is_train: bool) -> tuple[Any, Callable]:
    xp = model.ops.xp
    tokens, queries = (xp.asarray(array, dtype=precision(is_train)) for array in inputs[:2])
    starts, ends = (xp.asarray(array, dtype="int32") for array in inputs[2:])
    width = tokens.shape[1]
    queries = queries * width**-0.5
    longest = int((ends - starts).max()) if len(starts) else 1
    rows = starts + xp.arange(longest, dtype="int32")[:, None]  # [longest, m]
    outside = rows >= ends
    rows = xp.minimum(rows, ends - 1)
    windows = tokens.take(rows, axis=0)
    weights = xp.einsum("wmd,md->wm", windows, queries)
    weights[outside] = -xp.inf
    weights = xp.exp(weights - weights.max(axis=0))
    weights /= weights.sum(axis=0)

    def backprop(dY: Any) -> tuple[Any, Any]:
        dY = xp.asarray(dY, dtype=tokens.dtype)
        d_scores = weights * xp.einsum("wmd,md->wm", windows, dY)
        d_scores -= weights * d_scores.sum(axis=0)
        d_windows = xp.stack([weights.T, d_scores.T], axis=2) @ xp.stack([dY, queries], axis=1)
        d_tokens = xp.zeros(tokens.shape, dtype=tokens.dtype)
        model.ops.scatter_add(d_tokens, rows.T.ravel(), d_windows.reshape(-1, width))
        return d_tokens, xp.einsum("wm,wmd->md", d_scores, windows) * width**-0.5

    return xp.einsum("wm,wmd->md", weights, windows), backprop

"""A stack of Transformer blocks over sinusoidal positions, with the equations of torch.nn.TransformerEncoderLayer.

Segments of equal length attend together, so nothing is padded or masked. Dropout falls on each sublayer's output.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy
from thinc.api import Model, glorot_uniform_init
from thinc.types import Floats2d, Ints1d

from .embed import sample_dropout
from .segments import precision

TILE_CELLS = 2**18  # Attention weights computed at once,
TILE_QUERIES = 160  # unless that leaves fewer queries than this to share each reading of the keys.
KEPT_CELLS = 2**26  # Attention weights that a block keeps for backprop; it computes the rest again.

Tile = tuple[slice, int, slice]  # The tokens of some segments, their common length, and the positions that ask.


def Transformer(
    width: int, heads: int, feed_forward: int, depth: int, dropout: float
) -> Model[tuple[Floats2d, Ints1d], Floats2d]:
    """Read vectors [n, width] in segments of lengths [s], giving [n, width]."""
    if heads < 1 or width % heads:
        raise ValueError(f"The Transformer's width, {width}, does not split into {heads} heads. Make it a multiple.")
    dims: dict[str, int | None] = {"nI": width, "nO": width, "nH": heads, "nF": feed_forward}
    params = dict.fromkeys(f"{kind}_{name}" for kind in "Wb" for name in ("qkv", "out", "up", "down", "norm1", "norm2"))
    blocks: list[Model] = [
        Model("transformer_block", forward_block, init=init_block, dims=dims, params=params, attrs={"dropout": dropout})
        for _ in range(depth)
    ]
    return Model("transformer", forward, init=init, dims=dims, layers=blocks)


def init(model: Model, X: Any = None, Y: Any = None) -> None:
    for block in model.layers:
        block.initialize()


def forward(model: Model, inputs: tuple[Any, Any], is_train: bool) -> tuple[Any, Callable]:
    xp, width = model.ops.xp, model.get_dim("nO")
    lengths = model.ops.to_numpy(inputs[1]).astype("int64")
    order = numpy.argsort(lengths.repeat(lengths), kind="stable")
    positions = xp.asarray(order - (lengths.cumsum() - lengths).repeat(lengths)[order])
    order, restore = xp.asarray(order), xp.asarray(numpy.argsort(order, kind="stable"))
    tiles = list(_tile(lengths, model.get_dim("nH")))
    table = sinusoids(1 << int(lengths.max(initial=0)).bit_length(), width)
    # Embeddings start small: unscaled, the positions would drown them.
    X = xp.asarray(inputs[0], dtype=precision(is_train)).take(order, axis=0) * width**0.5
    X += xp.asarray(table, dtype=X.dtype).take(positions, axis=0)
    callbacks = []
    for block in model.layers:
        X, callback = block((X, tiles), is_train)
        callbacks.append(callback)

    def backprop(dY: Any) -> Any:
        dY = xp.asarray(dY, dtype="float32").take(order, axis=0)
        for callback in reversed(callbacks):
            dY = callback(dY)
        return dY.take(restore, axis=0) * width**0.5

    return X.take(restore, axis=0), backprop


@lru_cache(maxsize=16)
def sinusoids(length: int, width: int) -> Any:
    """The position vectors [length, width]: sines in the even columns, cosines in the odd ones."""
    columns = numpy.arange(width)
    angles = numpy.arange(length)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    return numpy.where(columns % 2, numpy.cos(angles), numpy.sin(angles))


def init_block(model: Model, X: Any = None, Y: Any = None) -> None:
    width, inner = model.get_dim("nO"), model.get_dim("nF")
    shapes = {"qkv": (width, 3 * width), "out": (width, width), "up": (width, inner), "down": (inner, width)}
    for name, shape in shapes.items():
        model.set_param(f"W_{name}", glorot_uniform_init(model.ops, shape))
        model.set_param(f"b_{name}", model.ops.alloc1f(shape[1]))
    for name in ("norm1", "norm2"):
        model.set_param(f"W_{name}", model.ops.alloc1f(width) + 1)
        model.set_param(f"b_{name}", model.ops.alloc1f(width))


def forward_block(model: Model, inputs: tuple[Any, list[Tile]], is_train: bool) -> tuple[Any, Callable]:
    X, tiles = inputs
    qkv, backprop_qkv = _affine(model, "qkv", X)
    attended, backprop_attend = _attend(model, qkv, tiles, is_train)
    mixed, backprop_out = _affine(model, "out", attended)
    middle, backprop_norm1 = _add_and_norm(model, "norm1", X, mixed, is_train)
    inner, backprop_up = _affine(model, "up", middle)
    model.ops.xp.maximum(inner, 0, out=inner)
    fed, backprop_down = _affine(model, "down", inner)
    Y, backprop_norm2 = _add_and_norm(model, "norm2", middle, fed, is_train)

    def backprop(dY: Any) -> Any:
        d_middle, d_fed = backprop_norm2(dY)
        d_inner = backprop_down(d_fed)
        d_inner *= inner > 0
        dX, d_mixed = backprop_norm1(d_middle + backprop_up(d_inner))
        return dX + backprop_qkv(backprop_attend(backprop_out(d_mixed)))

    return Y, backprop if is_train else lambda dY: None


def _affine(model: Model, name: str, X: Any) -> tuple[Any, Callable]:
    W: Any = model.get_param(f"W_{name}")
    Y = X @ W.astype(X.dtype, copy=False)
    Y += model.get_param(f"b_{name}").astype(X.dtype)

    def backprop(dY: Any) -> Any:
        model.inc_grad(f"W_{name}", X.T @ dY)
        model.inc_grad(f"b_{name}", model.ops.xp.einsum("nd->d", dY))
        return dY @ W.T

    return Y, backprop


def _add_and_norm(model: Model, name: str, X: Any, update: Any, is_train: bool) -> tuple[Any, Callable]:
    xp, width = model.ops.xp, X.shape[1]
    gain = model.get_param(f"W_{name}").astype(X.dtype)
    drop = sample_dropout(model, X.shape, is_train)
    mean = xp.full((width, 1), 1 / width, dtype=X.dtype)
    normal = X + drop(update)
    normal -= normal @ mean
    scale = 1 / xp.sqrt(xp.einsum("nd,nd->n", normal, normal)[:, None] / width + 1e-5)
    normal *= scale
    Y = normal * gain
    Y += model.get_param(f"b_{name}").astype(X.dtype)

    def backprop(dY: Any) -> tuple[Any, Any]:
        model.inc_grad(f"W_{name}", xp.einsum("nd,nd->d", dY, normal))
        model.inc_grad(f"b_{name}", xp.einsum("nd->d", dY))
        dX = dY * gain
        dX -= dX @ mean
        dX -= normal * (xp.einsum("nd,nd->n", dX, normal)[:, None] / width)
        dX *= scale
        return dX, drop(dX)

    return Y, backprop


def _attend(model: Model, qkv: Any, tiles: list[Tile], is_train: bool) -> tuple[Any, Callable]:
    """Multi-head self-attention from queries, keys and values [n, 3 * width], which it overwrites."""
    xp, width, heads = model.ops.xp, model.get_dim("nO"), model.get_dim("nH")
    size = width // heads
    qkv[:, :width] *= size**-0.5

    def split(array: Any, tile: Tile) -> Any:
        """View a tile's rows as [part, segment, head, position, size]."""
        return array[tile[0]].reshape(-1, tile[1], array.shape[1] // width, heads, size).transpose(2, 0, 3, 1, 4)

    def products(keys: Any, queries: Any) -> Any:
        """[segment, head, key, query], stored keys first: NumPy is slow to reduce along short rows."""
        out = xp.empty((keys.shape[2], *queries.shape[:3]), dtype=keys.dtype).transpose(1, 2, 0, 3)
        return xp.matmul(keys, xp.ascontiguousarray(queries.swapaxes(2, 3)), out=out)

    def weigh(keys: Any, queries: Any) -> Any:
        """The attention weights before they are divided by their sum, which is cheaper to do to the output."""
        weights = products(keys, queries)
        weights -= weights.max(axis=2, keepdims=True)
        return xp.exp(weights, out=weights)

    def by_query(array: Any, tile: Tile) -> Any:
        """View a tile's rows of [n, heads] as [segment, head, 1, query]."""
        return array[tile[0]].reshape(-1, 1, tile[1], heads)[:, :, tile[2]].transpose(0, 3, 1, 2)

    Y = xp.empty((len(qkv), width), dtype=qkv.dtype)
    sums = xp.empty((len(qkv), heads), dtype=qkv.dtype)
    kept, room = {}, KEPT_CELLS if is_train else 0
    for i, tile in enumerate(tiles):
        Q, K, V = split(qkv, tile)
        weights = weigh(K, Q[:, :, tile[2]])
        xp.matmul(weights.swapaxes(2, 3), V, out=split(Y, tile)[0, :, :, tile[2]])
        by_query(sums, tile)[...] = weights.sum(axis=2, keepdims=True)
        room -= weights.size
        if room >= 0:
            kept[i] = weights
    Y /= sums.repeat(size, axis=1)

    def backprop(dY: Any) -> Any:
        d_qkv = xp.zeros_like(qkv)
        dY = dY / sums.repeat(size, axis=1)
        expected = xp.einsum("nhd,nhd->nh", dY.reshape(-1, heads, size), Y.reshape(-1, heads, size))
        for i, tile in enumerate(tiles):
            asking = tile[2]
            (Q, K, V), (dQ, dK, dV) = split(qkv, tile), split(d_qkv, tile)
            Q, d_out = Q[:, :, asking], split(dY, tile)[0, :, :, asking]
            weights = kept[i] if i in kept else weigh(K, Q)
            d_scores = products(V, d_out)
            d_scores -= by_query(expected, tile).copy()
            d_scores *= weights
            xp.matmul(d_scores.swapaxes(2, 3), K, out=dQ[:, :, asking])
            if asking.start:
                dK += d_scores @ Q
                dV += weights @ d_out
            else:
                xp.matmul(d_scores, Q, out=dK)
                xp.matmul(weights, d_out, out=dV)
        d_qkv[:, :width] *= size**-0.5
        return d_qkv

    return Y, backprop


def _tile(lengths: Any, heads: int) -> Iterator[Tile]:
    """Cut the attention within segments, sorted by length, into pieces of about TILE_CELLS weights."""
    start = 0
    for length, count in zip(*(part.tolist() for part in numpy.unique(lengths, return_counts=True)), strict=True):
        queries = max(TILE_QUERIES, TILE_CELLS // (heads * length))
        step, end = max(1, queries // length) * length, start + count * length
        for first in range(start, end, step):
            for position in range(0, length, queries):
                yield slice(first, min(first + step, end)), length, slice(position, position + queries)
        start = end

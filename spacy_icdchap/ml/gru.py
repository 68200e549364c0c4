"""A bidirectional GRU, with the equations of torch.nn.GRU.

Arrays are laid out [gate, direction, token, unit], with the gates in the order reset, update, new.
"""

from collections.abc import Callable
from typing import Any

import numpy
from thinc.api import Model
from thinc.types import Floats2d, Ints1d

from .segments import precision


def BiGRU(width: int, hidden: int) -> Model[tuple[Floats2d, Ints1d], Floats2d]:
    """Read vectors [n, width] in segments of lengths [s], giving [n, 2 * hidden]: forwards, then backwards."""
    params = dict.fromkeys(["W", "U", "b", "b_new"])
    return Model("bigru", forward, init=init, dims={"nI": width, "nO": 2 * hidden}, params=params)


def init(model: Model, X: Any = None, Y: Any = None) -> None:
    width, hidden = model.get_dim("nI"), model.get_dim("nO") // 2
    shapes = {"W": (3, 2, width, hidden), "U": (3, 2, hidden, hidden), "b": (3, 2, 1, hidden), "b_new": (2, 1, hidden)}
    for name, shape in shapes.items():
        model.set_param(name, model.ops.xp.random.uniform(-(hidden**-0.5), hidden**-0.5, shape).astype("float32"))


def forward(model: Model, inputs: tuple[Any, Any], is_train: bool) -> tuple[Any, Callable]:
    xp = model.ops.xp
    dtype = precision(is_train)
    W, U, b, b_new = (xp.asarray(model.get_param(name), dtype=dtype) for name in ("W", "U", "b", "b_new"))
    n, width, hidden = len(inputs[0]), W.shape[2], W.shape[3]
    order, places, steps = _pack(model.ops.to_numpy(inputs[1]))
    order, places = xp.asarray(order), xp.asarray(places)
    X = xp.asarray(inputs[0], dtype=dtype).take(order, axis=0)
    states = xp.empty((2, n, hidden), dtype=dtype)
    state = xp.zeros((2, len(inputs[1]), hidden), dtype=dtype)
    history = []
    with numpy.errstate(over="ignore"):  # A gate that overflows comes out as 0, which is right.
        for start, end in steps:
            previous = state[:, : end - start]
            from_input = X[:, start:end] @ W
            from_input += b
            from_state = previous @ U
            gates, new, recalled = from_input[:2], from_input[2], from_state[2]
            gates += from_state[:2]
            xp.exp(xp.negative(gates, out=gates), out=gates)
            gates += 1
            xp.divide(1, gates, out=gates)
            recalled += b_new
            recalled *= gates[0]
            new += recalled
            xp.tanh(new, out=new)
            kept = previous - new
            kept *= gates[1]
            state = states[:, start:end] = kept + new
            if is_train:
                history.append((previous, gates, new, recalled, kept))

    def backprop(dY: Any) -> Any:
        d_states = xp.asarray(dY, dtype=dtype).reshape(2 * n, hidden).take(2 * order + xp.arange(2)[:, None], axis=0)
        # The planes are: the input's share of the new gate, reset, update, the state's share of the new gate.
        d_gates = xp.empty((4, 2, n, hidden), dtype=dtype)
        U_back = xp.ascontiguousarray(U.swapaxes(2, 3))
        carried = d_states[:, :0]
        for (start, end), (_, (reset, update), new, recalled, kept) in zip(steps[::-1], history[::-1], strict=True):
            d_state, d_step = d_states[:, start:end], d_gates[:, :, start:end]
            d_state[:, : carried.shape[1]] += carried
            carried = d_state * update
            d_new = d_state - carried
            xp.multiply(d_new, kept, out=d_step[2])
            d_new *= 1 - new * new
            d_step[0] = d_new
            d_new -= xp.multiply(d_new, reset, out=d_step[3])
            xp.multiply(d_new, recalled, out=d_step[1])
            carried += (d_step[1:] @ U_back).sum(axis=0)
        before = xp.concatenate([states[:, :0], *(step[0] for step in history)], axis=1)
        totals = xp.ones((1, n), dtype=dtype) @ d_gates
        model.inc_grad("W", xp.roll(X.swapaxes(1, 2) @ d_gates[:3], -1, axis=0))
        model.inc_grad("U", before.swapaxes(1, 2) @ d_gates[1:])
        model.inc_grad("b", xp.roll(totals[:3], -1, axis=0))
        model.inc_grad("b_new", totals[3])
        dX = sum(d_gates[plane] @ W[plane - 1].swapaxes(1, 2) for plane in range(3))
        dX = xp.reshape(dX, (2 * n, width))
        return dX.take(places[:, 0], axis=0) + dX.take(places[:, 1], axis=0)

    return states.reshape(2 * n, hidden).take(places, axis=0).reshape(n, 2 * hidden), backprop


def _pack(lengths: Any) -> tuple[Any, Any, list[tuple[int, int]]]:
    """Order the tokens by time step, longest segment first, so that each step is one slice.

    Gives the token at each place in each direction [2, n], each token's two places among those 2n [n, 2],
    and the bounds of the steps.
    """
    lengths = lengths.astype("int64")
    ranks = numpy.argsort(numpy.argsort(-lengths, kind="stable")).repeat(lengths)
    running = len(lengths) - numpy.bincount(lengths).cumsum()[:-1]
    bounds = numpy.concatenate([[0], running.cumsum()])
    n, ends = len(ranks), lengths.cumsum()
    tokens = numpy.arange(n)
    places = numpy.empty((n, 2), dtype="int64")
    places[:, 0] = bounds[tokens - (ends - lengths).repeat(lengths)] + ranks
    places[:, 1] = bounds[(ends - 1).repeat(lengths) - tokens] + ranks + n
    order = numpy.empty(2 * n, dtype="int64")
    order[places[:, 0]] = order[places[:, 1]] = tokens
    return order.reshape(2, n), places, list(zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True))

"""Token vectors: a row for the token's hash plus a row for its tag, with dropout."""

from collections.abc import Callable
from typing import Any

from thinc.api import Model
from thinc.types import Floats2d, Ints1d

from .segments import N_TAGS, Segments, precision


def Table(rows: int, width: int) -> Model[Ints1d, Floats2d]:
    """Look up row numbers [n] in a learned table, giving [n, width]."""
    return Model("table", forward_table, init=init_table, dims={"nV": rows, "nO": width}, params={"E": None})


def init_table(model: Model, X: Any = None, Y: Any = None) -> None:
    shape = (model.get_dim("nV"), model.get_dim("nO"))
    model.set_param("E", model.ops.xp.random.uniform(-0.1, 0.1, shape).astype("float32"))


def forward_table(model: Model, rows: Any, is_train: bool) -> tuple[Any, Callable]:
    xp = model.ops.xp
    table: Any = model.get_param("E")
    rows = xp.asarray(rows, dtype="int32")

    def backprop(dY: Any) -> None:
        if not model.has_grad("E"):
            model.set_grad("E", xp.zeros_like(table))
        model.ops.scatter_add(model.get_grad("E"), xp.ascontiguousarray(rows), xp.ascontiguousarray(dY, "float32"))

    return table.take(rows, axis=0), backprop


def Embed(width: int, rows: int, dropout: float) -> Model[Segments, tuple[Floats2d, Ints1d]]:
    """Give the vectors [n, width] of the tokens, with the lengths [s] of their segments."""
    if not 0 <= dropout < 1:
        raise ValueError(f"The encoder's dropout is {dropout}. Set it to at least 0 and below 1.")
    # thinc's set_dropout_rate overwrites every attribute called "dropout_rate", so this one has another name.
    layers: list[Model] = [Table(rows, width), Table(N_TAGS, width)]
    return Model("embed", forward, init=init, layers=layers, dims={"nO": width}, attrs={"dropout": dropout})


def init(model: Model, X: Any = None, Y: Any = None) -> None:
    for table in model.layers:
        table.initialize()


def forward(model: Model, segments: Segments, is_train: bool) -> tuple[Any, Callable]:
    key_table, tag_table = model.layers
    keys, backprop_keys = key_table(segments.keys % key_table.get_dim("nV"), is_train)
    tags, backprop_tags = tag_table(segments.tags, is_train)
    Y = model.ops.xp.add(keys, tags, dtype=precision(is_train))
    drop = sample_dropout(model, Y.shape, is_train)

    def backprop(dY: Any) -> None:
        dY = drop(dY)
        backprop_keys(dY)
        backprop_tags(dY)

    return (drop(Y), segments.lengths), backprop


def sample_dropout(model: Model, shape: tuple[int, ...], is_train: bool) -> Callable[[Any], Any]:
    """Draw a mask at the model's "dropout" rate. The function returned applies it, to values or to gradients."""
    rate = model.attrs["dropout"]
    if not (is_train and rate):
        return lambda X: X
    xp = model.ops.xp
    kept = xp.random.randint(0, 2**16, shape, dtype="uint16") >= int(rate * 2**16)
    mask = kept * xp.float32(1 / (1 - rate))
    return lambda X: X * mask

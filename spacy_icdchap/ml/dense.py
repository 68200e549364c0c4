"""A dense layer that follows the precision of the pass."""

from collections.abc import Callable
from typing import Any

from thinc.api import Model, glorot_uniform_init
from thinc.types import Floats2d

from .embed import sample_dropout
from .segments import precision


def Dense(width: int, relu: bool = True, dropout: float = 0.0) -> Model[Floats2d, Floats2d]:
    """From [n, nI] to [n, width]. Set nI before initialising. Without ReLU it is an output layer, at first zero."""
    attrs = {"relu": relu, "dropout": dropout}
    return Model(
        "dense", forward, init=init, dims={"nI": None, "nO": width}, params={"W": None, "b": None}, attrs=attrs
    )


def init(model: Model, X: Any = None, Y: Any = None) -> None:
    shape = (model.get_dim("nI"), model.get_dim("nO"))
    model.set_param("W", glorot_uniform_init(model.ops, shape) * model.attrs["relu"])
    model.set_param("b", model.ops.alloc1f(shape[1]))


def forward(model: Model, X: Any, is_train: bool) -> tuple[Any, Callable]:
    xp = model.ops.xp
    W, X = (xp.asarray(array, dtype=precision(is_train)) for array in (model.get_param("W"), X))
    Y = X @ W
    Y += model.get_param("b")
    if model.attrs["relu"]:
        xp.maximum(Y, 0, out=Y)
    drop = sample_dropout(model, Y.shape, is_train)

    def backprop(dY: Any) -> Any:
        dY = xp.asarray(drop(dY) * (Y > 0) if model.attrs["relu"] else dY, dtype="float32")
        model.inc_grad("W", X.T @ dY)
        model.inc_grad("b", dY.sum(axis=0))
        return dY @ W.T

    return drop(Y), backprop

"""What the encoders read, and the precision in which the layers compute."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

N_TAGS = 32


@dataclass
class Segments:
    """n tokens in s runs, such as sentences, that are encoded apart from each other."""

    keys: NDArray[Any]  # uint32[n]: the hash of each token's normal form
    tags: NDArray[Any]  # int[n]: each token's role, below N_TAGS
    lengths: NDArray[Any]  # int[s]: the tokens in each segment, at least 1
    words: Callable[[], list[str]]  # the n token strings, which only the pretrained encoder asks for


def precision(is_train: bool) -> str:
    """The float type of a pass. Prediction uses 64 bits, so that a batch's shape does not show in a rounded score."""
    return "float32" if is_train else "float64"

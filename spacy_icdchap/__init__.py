"""ICD coding of discharge summaries with spaCy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .explanation import explain
    from .frames import code_dataframe
    from .loading import load

__all__ = ["code_dataframe", "explain", "load"]

# spaCy imports this package for its entry points, so each name's module is imported on first use.
_MODULES = {"code_dataframe": "frames", "explain": "explanation", "load": "loading"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)

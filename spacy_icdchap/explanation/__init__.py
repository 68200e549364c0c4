"""One coded note with its sections, chapter sums, codes and evidence, for a terminal, a page or a notebook."""

from .view import Explanation, explain

__all__ = ["Explanation", "explain"]

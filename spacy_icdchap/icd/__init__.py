"""Code systems: parsing, chapters, descriptions, GEMs and coding rules. Knows nothing of spaCy."""

from .chapters import Chapter
from .system import PROCEDURE_PREFIX, SYSTEMS, CodeSystem, get_system

__all__ = ["PROCEDURE_PREFIX", "SYSTEMS", "Chapter", "CodeSystem", "get_system"]

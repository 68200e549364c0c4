"""Finds and loads pipelines."""

from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from .icd import SYSTEMS, Chapter, CodeSystem

SHIPPED = Path(__file__).parent / "shipped"


def locate(name: str | Path) -> Path:
    """The folder that holds a pipeline's config.cfg."""
    if name in SYSTEMS:
        return SHIPPED / name
    if Path(name, "config.cfg").is_file():
        return Path(name)
    if isinstance(name, str) and name.isidentifier() and spacy.util.is_package(name):
        for config in spacy.util.get_package_path(name).glob("*/config.cfg"):
            return config.parent
    raise OSError(
        f"No pipeline {str(name)!r}: give {', '.join(SYSTEMS)}, an installed pipeline's name, "
        "or a folder with a config.cfg"
    )


def load(name: str | Path = "icd10cm", **options: Any) -> Language:
    """A shipped pipeline ("icd10cm" or "icd9cm"), or any other by name or path. `options` go to `spacy.load`."""
    return spacy.load(locate(name), **options)


def _coder(nlp: Language) -> Any:
    coders = [pipe for _, pipe in nlp.pipeline if hasattr(pipe, "system") and hasattr(pipe, "chapters")]
    if not coders:
        raise ValueError(f"The pipeline {nlp.meta['name']!r} has no component that assigns ICD codes or chapters")
    return coders[0]


def system_of(nlp: Language) -> CodeSystem:
    return _coder(nlp).system


def chapters_of(nlp: Language) -> tuple[Chapter, ...]:
    return tuple(_coder(nlp).chapters)

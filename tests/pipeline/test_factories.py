"""Registered names, configs and settings."""

import subprocess
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import pytest
import spacy
from spacy.cli._util import app
from typer.testing import CliRunner

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.cfg"))
EXTRAS = {"pretrained": "spacy_transformers", "scispacy": "scispacy"}


def test_every_registered_name_resolves_with_no_import():
    points = distribution("spacy-icdchap").entry_points
    names = [(point.group.removeprefix("spacy_"), point.name) for point in points if point.group.startswith("spacy_")]
    script = f"""
import spacy
nlp = spacy.blank("en")
for registry, name in {names!r}:
    found = nlp.has_factory(name) if registry == "factories" else getattr(spacy.registry, registry).get(name)
    print(bool(found))
"""
    assert len(names) >= 14
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"True"] * len(names)


@pytest.mark.parametrize("path", [path for path in CONFIGS if "[nlp]" in path.read_text()], ids=lambda path: path.stem)
def test_spacy_accepts_the_config(path):
    if path.stem in EXTRAS and not find_spec(EXTRAS[path.stem]):
        pytest.skip(f"needs {EXTRAS[path.stem]}")
    result = CliRunner().invoke(app, ["debug", "config", str(path), "--paths.train", "a", "--paths.dev", "b"])
    assert result.exit_code == 0, result.output
    assert "Config is valid" in result.output


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        ("mention_finder", {"system": "icd11"}, "icd10cm, icd9cm"),
        ("coding_rules", {"chapters": [23]}, "chapters 1 to 22"),
        ("coding_rules", {"chapters": []}, "chapters 1 to 22"),
        ("chapter_entity_scorer", {"error_rate": 5}, "below 0.5"),
        ("code_attention_textcat", {"threshold": 40}, "below 1"),
        ("code_attention_textcat", {"read": "all"}, "short_summary"),
        ("code_attention_textcat", {"note_attention": "yes"}, "always"),
        ("code_attention_textcat", {"train_on": "blood"}, "chapter"),
    ],
)
def test_a_bad_setting_says_what_is_allowed(name, config, message):
    with pytest.raises(ValueError, match=message):
        spacy.blank("en").add_pipe(name, config=config)


def test_another_language_is_refused():
    with pytest.raises(ValueError, match="English only"):
        spacy.blank("es").add_pipe("section_extractor")

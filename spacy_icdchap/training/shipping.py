"""`python -m spacy_icdchap.training.shipping SYSTEM`: rebuilds a shipped pipeline. Run it from a clone."""

import shutil
from importlib.metadata import version
from pathlib import Path

import typer
from spacy.util import load_config

from ..data.corpus import split_notes, write_corpus
from ..data.sources.bundled import read_bundled
from ..icd import get_system
from ..loading import SHIPPED
from .run import fit
from .settings import TrainingOptions


def ship(system: str) -> None:
    """Trains on the bundled notes alone, and replaces the pipeline in the package."""
    title, corpus = get_system(system).title, Path("corpus", f"shipped-{system}")
    write_corpus(corpus, split_notes(read_bundled(system), test=0), overwrite=True)
    overrides = {"paths.expert_terms": "assets/expert_terms.tsv"}
    options = TrainingOptions(from_scratch=True, config=Path("configs/default.cfg"), overrides=overrides, progress=True)
    meta = {
        "name": f"icdchap_{system}",
        "version": version("spacy-icdchap"),
        "description": f"Suggests {title} diagnosis codes for a person to confirm.",
        "license": "MIT",
    }
    model = fit(corpus, Path("training", f"shipped-{system}"), options, meta, overwrite=True)
    config = load_config(model / "config.cfg")
    config["paths"] = dict.fromkeys(config["paths"])
    config.to_disk(model / "config.cfg")
    shutil.rmtree(SHIPPED / system, ignore_errors=True)
    shutil.copytree(model, SHIPPED / system)


if __name__ == "__main__":
    typer.run(ship)

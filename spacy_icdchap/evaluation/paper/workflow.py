"""From a corpus to the paper's tables."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...data.corpus import list_shards, read_corpus
from ...icd import get_system
from ..report import write_report
from .notes import NoteReader
from .settings import Settings, choose_targets
from .tables import Tables, means_over_codes

FORMAT = 1


def rebuild_tables(
    corpus: Path,
    output_dir: Path | None,
    settings: Settings,
    chapter: int | None = None,
    codes: Sequence[str] = (),
    progress: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Returns the tables; with `output_dir`, also writes metrics.json and report.html there."""
    for split in ("train", "test"):
        if not list_shards(corpus / split):
            raise ValueError(f"{corpus} has no {split} split. Make a whole corpus with `icdchap convert` or `corpus`")
    system = get_system(next(read_corpus(corpus / "train")).system)
    chosen, targets = choose_targets(settings, system, chapter, codes)
    reader = NoteReader(system, chosen, settings)
    published, ours = reader.read(corpus, progress)
    notices = []
    if not published:
        notices.append(
            f"None of the {len(ours):,} notes has all four of the paper's sections, so there are no figures as "
            "published. To have them without that filter, give --set published.require_sections=false."
        )
    if settings["smoke"]:
        notices.append(
            "This is a smoke run. The networks are far smaller than the paper's, so their figures mean little."
        )
    tables = Tables(published, ours, reader.weigh, settings, progress)
    results = {
        "format": FORMAT,
        "system": system.name,
        "chapter": chosen._asdict(),
        "notes": len(ours),
        "published_notes": len(published),
        "notices": notices,
        "weight_stages": tables.weight_stages(),
        "chapter_networks": tables.chapter_networks(),
        "code_networks": (by_code := tables.code_networks(targets)),
        "code_means": means_over_codes(by_code),
        "settings": settings,
    }
    if output_dir is not None:
        write_report(results, output_dir, "paper.html")
    return results

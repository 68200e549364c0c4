"""From labelled notes to the figures, in one pass."""

import sys
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..coding import code_notes
from ..data.corpus import LabelledNote
from ..data.note import Note, NoteError
from ..icd import Chapter, get_system
from ..loading import chapters_of, system_of
from .chapter_figures import Bands, chapter_figures
from .code_figures import CodeFigures
from .metrics import RESAMPLES, Bootstrap, rounded
from .prediction import Prediction
from .report import write_report
from .scope import Scope
from .tally import Tally

FORMAT = 1
SCORER = "chapter_entity_scorer"
LISTED_ENTITIES = 50


def evaluate(
    nlp: Language,
    labelled_notes: Iterable[LabelledNote],
    output_dir: Path | str | None = None,
    *,
    disable: Sequence[str] = (),
    n_process: int = 1,
    on_error: Callable[[NoteError], None] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Code the notes and return the figures; with `output_dir`, also write metrics.json and report.html there.

    `disable` names components to switch off for this run. `options` are those of `score`: `ignore`, `only`,
    `training_notes`, `resamples` and `seed`. A note that cannot be coded is scored as having no codes, counted in
    `failed_notes` and passed to `on_error`.
    """
    if unknown := set(disable) - set(nlp.component_names):
        raise ValueError(f"Cannot disable {', '.join(sorted(unknown))}: the pipeline has {', '.join(nlp.pipe_names)}")
    system, chapters = system_of(nlp), chapters_of(nlp)
    waiting: deque[LabelledNote] = deque()
    failed = 0

    def notes() -> Iterator[Note]:
        for number, note in enumerate(labelled_notes, 1):
            waiting.append(note)
            yield Note(note.id, note.text, place=f"labelled note {number}")

    def predicted() -> Iterator[tuple[LabelledNote, Prediction]]:
        nonlocal failed
        whole = len(chapters) == len(system.chapters)
        for _, record, doc in code_notes(nlp, notes(), sys.maxsize, n_process=n_process, with_docs=whole):
            note = waiting.popleft()
            if "error" in record:
                failed += 1
                if on_error:
                    on_error(NoteError(note.id, record["error"], record["place"]))
            yield note, Prediction.from_record(record, doc if note.principal else None)

    running = [name for name in nlp.pipe_names if name not in disable]
    scorer: Any = nlp.get_pipe(SCORER) if SCORER in running else None
    with nlp.select_pipes(enable=running):
        results = score(predicted(), system.name, chapters, scorer.bands if scorer else None, **options)
    results["failed_notes"] = failed
    results["pipeline"] |= {
        "name": f"{nlp.lang}_{nlp.meta['name']}",
        "version": nlp.meta["version"],
        "disabled": [name for name in nlp.component_names if name not in running],
    }
    for chapter in results["each_chapter"]:
        if chapter["sum"]:
            chapter["sum"] |= _entities(scorer.entity_weights(chapter["number"]))
    if output_dir is not None:
        write_report(results, output_dir)
    return results


def _entities(weights: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    heaviest = [
        {"name": str(entity["name"])} | {key: rounded(entity[key]) for key in ("weight", "in_chapter", "in_rest")}
        for entity in weights[:LISTED_ENTITIES]
    ]
    return {"entity_count": len(weights), "entities": heaviest}


def score(
    predicted: Iterable[tuple[LabelledNote, Prediction]],
    system: str,
    chapters: Iterable[Chapter] | None = None,
    bands: Mapping[int, Bands] | None = None,
    *,
    ignore: Iterable[str] = (),
    only: Collection[str] | None = None,
    training_notes: Iterable[LabelledNote] | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> dict[str, Any]:
    """The figures for codes in `system` from any source. Labels in the other system are matched through the GEMs.

    Codes that start with a prefix in `ignore`, or are not in `only`, are left out of both labels and predictions.
    `training_notes` adds the figures by code frequency.
    """
    if resamples < 0 or seed < 0:
        raise ValueError(f"The number of resamples and the seed must be 0 or more; got {resamples} and {seed}")
    training_counts = None if training_notes is None else _count_codes(training_notes, system)
    predicted = iter(predicted)
    first = next(predicted, None)
    if first is None:
        raise ValueError("There are no labelled notes to score")
    prefixes = ignore.split() if isinstance(ignore, str) else ignore
    scope = Scope(get_system(system), get_system(first[0].system), chapters, prefixes, only)
    tally = Tally(scope)
    for note, prediction in chain([first], predicted):
        if note.system != scope.label_system.name:
            raise ValueError(
                f"Labelled note {tally.notes + 1} is in {note.system}, and those before it are in "
                f"{scope.label_system.name}. Score each system's notes apart"
            )
        tally.add(note.codes, note.principal, prediction)

    bootstrap = Bootstrap(tally.notes, resamples, seed)
    codes = CodeFigures(tally, bootstrap)
    return {
        "format": FORMAT,
        "pipeline": {"system": system, "chapters": [chapter.number for chapter in scope.chapters]},
        "labels": {
            "system": scope.label_system.name,
            "ignored": list(scope.ignore),
            "limited_to": None if scope.only is None else len(scope.only),
            "without_gem": tally.unmapped,
        },
        "notes": tally.notes,
        "failed_notes": 0,
        "bootstrap": {"resamples": resamples, "seed": seed},
        "codes": codes.overall(),
        "categories": bootstrap.scores(tally.column("categories")),
        "principal": codes.principal(),
        "calibration": codes.calibration(),
        "by_frequency": None if training_counts is None else codes.by_frequency(training_counts),
        **chapter_figures(tally, bootstrap, bands or {}),
        "each_code": codes.each_code(),
    }


def _count_codes(notes: Iterable[LabelledNote], system: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for note in notes:
        if note.system != system:
            raise ValueError(
                f"The training notes are labelled in {note.system}, and the pipeline codes {system}. "
                "Give the notes that it was trained on"
            )
        counts.update(note.codes)
    return counts

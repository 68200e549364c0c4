"""The workflow's config, and the chapter and codes that it studies."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from thinc.api import Config

from ...icd import SYSTEMS, Chapter, CodeSystem, get_system

Settings = Mapping[str, Any]

DEFAULT_CONFIG = Path(__file__).parents[3] / "configs" / "paper_tables.cfg"


class _Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]


def _one_of(*choices: Any) -> _Rule:
    return _Rule(" or ".join(map(json.dumps, choices)), lambda value: value in choices)


def _list_of(rule: _Rule) -> _Rule:
    def holds(value: Any) -> bool:
        return isinstance(value, list) and bool(value) and all(map(rule.holds, value))

    return _Rule(f"a list, in which each is {rule.wanted}", holds)


_COUNT = _Rule("a whole number above 0", lambda value: isinstance(value, int) and value > 0)
_NUMBER = _Rule("a number, 0 or more", lambda value: isinstance(value, int | float) and value >= 0)
_TEXT = _Rule("text in double quotes", lambda value: isinstance(value, str))
_NETWORK = {
    "encoder": _one_of("bigru", "transformer"),
    "text": _one_of("full", "short"),
    "tokens": _COUNT,
    "units": _COUNT,
}
# What the workflow reads. "*" stands for each key of a section.
_FORM = {
    "target": {"system": _one_of(*SYSTEMS), "chapter": _COUNT, "codes": _list_of(_TEXT), "negatives": _list_of(_COUNT)},
    "published": {"require_sections": _one_of(True, False)},
    "weights": {
        "recogniser": _Rule("null or a pipeline's name", lambda value: isinstance(value, str | None)),
        "expert_terms": _TEXT,
        "top": _COUNT,
        "gate": _NUMBER,
        "thresholds": {"*": _list_of(_NUMBER)},
    },
    "training": {
        "seed": _Rule("a whole number, 0 or more", lambda value: isinstance(value, int) and value >= 0),
        "batch_size": _COUNT,
        "epochs": _COUNT,
        "learn_rate": _NUMBER,
    },
    "sizes": {"embedding": _COUNT, "rows": _COUNT, "heads": _COUNT, "dropout": _NUMBER},
    "chapter_networks": {"*": _NETWORK},
    "code_networks": {"*": _NETWORK},
}


def read_settings(path: Path = DEFAULT_CONFIG, changes: Iterable[str] = (), smoke: bool = False) -> Settings:
    """Each change is `section.key=value`, with a JSON value or a bare string."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no config at {path}. Name the repository's paper_tables.cfg with --config")
    config = Config().from_disk(path, interpolate=False)
    small = config.pop("smoke", {})
    if smoke:
        config = config.merge(small)
    for change in changes:
        _apply(config, change)
    config = config.interpolate()
    _check(config, _FORM, path)
    config["weights"]["expert_terms"] = str(path.parent / config["weights"]["expert_terms"])
    return {**config, "smoke": smoke}


def _apply(config: Config, change: str) -> None:
    name, _, typed = change.partition("=")
    *sections, key = name.strip().split(".")
    section: Any = config
    for part in sections:
        section = section.get(part) if isinstance(section, dict) else None
    if not typed or not isinstance(section, dict) or isinstance(section.get(key, {}), dict):
        raise ValueError(f"--set {change}: the config has no such setting. Write it as in --set training.epochs=5")
    section[key] = Config().from_str(f"[change]\nvalue = {typed}")["change"]["value"]


def _check(section: Any, form: Mapping[str, Any], path: Path, prefix: str = "") -> None:
    if not isinstance(section, Mapping):
        raise ValueError(f"{path} lacks the section [{prefix[:-1]}]. Start from a copy of paper_tables.cfg")
    for key, rule in (dict.fromkeys(section, form["*"]) if "*" in form else form).items():
        if isinstance(rule, Mapping):
            _check(section.get(key), rule, path, f"{prefix}{key}.")
        elif key not in section or not rule.holds(section[key]):
            found = repr(section[key]) if key in section else f"missing from {path}"
            raise ValueError(f"The setting {prefix}{key} is {found}. Make it {rule.wanted}")


@dataclass(frozen=True)
class TargetCode:
    """A note is positive when one of its codes starts with one of `prefixes`."""

    name: str
    prefixes: tuple[str, ...]
    negatives: int


def choose_targets(
    settings: Settings, system: CodeSystem, chapter: int | None = None, codes: Sequence[str] = ()
) -> tuple[Chapter, list[TargetCode]]:
    """`chapter` and `codes` are in the corpus's `system`. What is not given comes from the config, through the GEMs."""
    target = settings["target"]
    source = get_system(target["system"])
    translate = (lambda code: [code]) if source.name == system.name else source.gem
    if codes:
        prefixes = {code: [code] for code in map(system.normalise, codes)}
        chapter = system.chapter_of(next(iter(prefixes))) if chapter is None else chapter
    else:
        prefixes = {code: translate(code) for code in map(source.normalise, target["codes"])}
    if chapter is None:
        [original] = source.select_chapters([target["chapter"]])
        votes = Counter(system.chapter_of(other) for code in source.billable_in(original) for other in translate(code))
        chapter = votes.most_common(1)[0][0]
    assert chapter is not None
    [chosen] = system.select_chapters([chapter])
    targets = []
    for at, (name, found) in enumerate(prefixes.items()):
        inside = tuple(code for code in found if system.chapter_of(code) == chosen.number)
        if not inside:
            raise ValueError(f"{name} is not in {system.title} chapter {chosen.number}. Give its codes with --codes")
        # Codes past the end of the list keep as many negatives as its last.
        targets.append(TargetCode(name, inside, target["negatives"][min(at, len(target["negatives"]) - 1)]))
    return chosen, targets

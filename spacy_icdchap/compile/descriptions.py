"""The tables by which official descriptions are found word for word."""

from collections.abc import Iterator

import numpy as np

from ..icd import get_system
from ..icd.storage import arrays_path
from ..text.descriptions import fingerprints
from ..text.words import forms_of, stable_hash
from ..wordlists import read_phrases
from .phrasing import ASIDE
from .terms import to_icd9


def _described(name: str) -> Iterator[tuple[str, str]]:
    """Notes coded in ICD-9-CM may be written with ICD-10-CM's descriptions: those without a seventh character."""
    system, icd10 = get_system(name), get_system("icd10cm")
    yield from ((system.description(code), code) for code in system.billable_under(""))
    if system is not icd10:
        diseases = (code for code in icd10.billable_under("") if len(code) < 8)
        yield from ((icd10.description(code), target) for code in diseases for target in to_icd9(code)[:1])


def write_descriptions(name: str) -> None:
    """A description counts with and without its bracketed words. The first code to claim a wording keeps it.

    A wording that is one of our own terms is left to that term: "failure to thrive" is not a child's.
    """
    system, openings = get_system(name), set()
    codes: dict[int, int | None] = {}
    own = {forms_of(phrase) for listed in ("terms", "terms-icd9cm") for _, phrase in read_phrases(listed)}
    described = list(_described(name))
    for text, code in [*described, *((ASIDE.sub("", text), code) for text, code in described if ASIDE.search(text))]:
        written = forms_of(text)
        forms = [stable_hash(form) for form in written if form[0].isalnum()]
        if len(forms) > 1 and written not in own:
            pairs, totals = fingerprints(np.array(forms))
            openings.add((int(pairs[0]), len(forms)))
            codes.setdefault(int(totals[-1]), system.position(code))
    starts, keys = np.array(sorted(openings)).T, sorted(codes)
    np.savez_compressed(
        arrays_path(f"{name}.descriptions"),
        openings=starts[0].astype(np.int32),
        lengths=starts[1].astype(np.int8),
        keys=np.array(keys),
        codes=np.array([codes[key] for key in keys], np.int32),
    )

"""`python -m spacy_icdchap.compile DATA`: rewrites the package's tables."""

from pathlib import Path
from typing import Annotated

import typer

from .codes import compile_codes, read_tabular
from .descriptions import write_descriptions
from .index import Index
from .rules import compile_rules
from .sources import find_sources
from .terms import collect_terms, write_terms


def main(data: Annotated[Path, typer.Argument(envvar="ICDCHAP_DATA", help="The folder of terminologies.")]) -> None:
    try:
        sources = find_sources(data)
    except FileNotFoundError as error:
        raise SystemExit(f"Error: {error}") from None
    tabular, index = read_tabular(sources.tabular), Index(sources.index, sources.neoplasms)
    compile_codes(sources, tabular)
    terms = collect_terms(sources, tabular, index)
    write_terms(terms, index)
    for name in terms:
        write_descriptions(name)
    compile_rules(tabular, index, terms["icd10cm"])


if __name__ == "__main__":
    typer.run(main)

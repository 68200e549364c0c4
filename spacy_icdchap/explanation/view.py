"""The object that `explain` returns."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from spacy.tokens import Doc

from .content import Content, content_of
from .terminal import render_text


@cache
def _template() -> Template:
    loader = PackageLoader(__package__, ".")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    return environment.get_template("explanation.html")


class Explanation:
    """Prints as text, and shows as HTML in a notebook. Both hold the whole note."""

    def __init__(self, content: Content) -> None:
        self.content = content

    def text(self, color: bool = False) -> str:
        return render_text(self.content, color)

    def html(self, page: bool = True) -> str:
        """A page that loads nothing and runs no script, or a fragment to put in another."""
        return _template().render(content=self.content, page=page)

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html(page=False)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self.text())


def explain(doc: Doc, *, title: str = "Note", top: int | None = None) -> Explanation:
    """Shows the codes that `icdchap code` lists, or the best `top`."""
    return Explanation(content_of(doc, title, top))

"""`icdchap package`: a trained pipeline to a wheel."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Overwrite

Name = Annotated[str, typer.Option("--name", help="The pipeline's name; spacy.load takes it with en_ in front.")]
Version = Annotated[str, typer.Option("--version", help="The package's version.")]
Install = Annotated[bool, typer.Option("--install", help="Also install the wheel into this Python.")]


def package(
    model: Annotated[Path, typer.Argument(help="The folder of a trained pipeline.")],
    output: Annotated[Path, typer.Argument(help="The folder for the wheel.")],
    name: Name,
    version: Version = "0.1.0",
    install: Install = False,
    overwrite: Overwrite = False,
) -> None:
    """Package a trained pipeline as a wheel, with no network.

    \b
    Example:
      icdchap package training/ch4/model-best packages --name icdchap_ch4 --install
    """
    from ..training.wheels import build_wheel, check_installable, install_wheel

    if install:
        check_installable(name, overwrite)
    wheel = build_wheel(model, output, name, version, overwrite)
    if install:
        install_wheel(wheel)
    typer.echo(wheel)

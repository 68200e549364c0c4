"""Writes a folder out of sight, so that a run that fails leaves the old content, and nothing that looks finished."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_replaceable(folder: Path, overwrite: bool, kind: str, belongs: Callable[[Path], bool]) -> None:
    """Refuses a folder that holds anything, unless it may be replaced and each file in it `belongs` to that `kind`."""
    if not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*"))):
        return
    if not overwrite:
        raise FileExistsError(f"{folder} exists. Choose another folder, or give --overwrite")
    files = (
        file.relative_to(folder)
        for top in folder.glob("[!.]*")
        for file in (top, *top.rglob("[!.]*"))
        if file.is_file()
    )
    if not folder.is_dir() or not all(map(belongs, files)):
        raise FileExistsError(f"{folder} holds more than a {kind}, so it was not replaced. Choose another folder")


@contextmanager
def scratch_near(folder: Path) -> Iterator[Path]:
    """A private, hidden folder on the disk of `folder`. The system's temporary folder may be small, or shared."""
    home = folder if folder.is_dir() else folder.parent
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".icdchap-", suffix=".partial", dir=home) as scratch:
        yield Path(scratch)


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """What is written to the draft replaces what `folder` holds. The folder itself stays: it may be a mount."""
    with scratch_near(folder) as scratch:
        draft = scratch / "draft"
        draft.mkdir(mode=0o700)
        yield draft
        if not folder.exists():
            draft.rename(folder)
            return
        for number, old in enumerate(list(folder.glob("[!.]*"))):
            old.rename(scratch / str(number))
        for new in list(draft.iterdir()):
            new.rename(folder / new.name)

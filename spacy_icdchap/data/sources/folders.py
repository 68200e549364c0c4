"""Finds the files of a named source."""

import os
from pathlib import Path

VARIABLE = "ICDCHAP_DATA"


def outside_folder(name: str, folder: Path | None) -> Path:
    """The folder that the user named, else `name` under $ICDCHAP_DATA."""
    if folder is None and not os.environ.get(VARIABLE):
        raise FileNotFoundError(
            f"The {name} data is not bundled. Give --folder, or set {VARIABLE} to the folder above it"
        )
    return folder or Path(os.environ[VARIABLE], name)


def find_file(folder: Path, name: str) -> Path:
    """The file nearest the top of the folder that has this name, in any case, plain or gzipped."""
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder}: no such folder. Give --folder the one that holds {name}")
    names = (name.lower(), f"{name.lower()}.gz")
    for pattern in ("*", "*/*", "*/*/*", "*/*/*/*"):
        found = sorted(path for path in folder.glob(pattern) if path.name.lower() in names and path.is_file())
        if len({path.parent for path in found}) > 1:
            raise ValueError(
                f"Both {found[0]} and {found[-1]} could be the file. Give --folder one that holds just one"
            )
        if found:
            return found[0]
    raise FileNotFoundError(f"{folder} holds no {name}, plain or gzipped. Give --folder the one that does")

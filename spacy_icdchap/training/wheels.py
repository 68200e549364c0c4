"""Packages a trained pipeline as a wheel, and installs it. Neither needs a network."""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib import invalidate_caches
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.version import InvalidVersion, Version
from spacy.cli.package import package

VERSION = "0.1.0"


def package_name(name: str) -> str:
    """The name that `spacy.load` takes: "my_coder" and "en_my_coder" both give "en_my_coder"."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        raise ValueError(f"{name!r} cannot name a package. Give --name lower-case words joined by _, such as my_coder")
    return f"en_{name.removeprefix('en_')}"


def wheel_name(name: str, version: str) -> str:
    try:
        return f"{package_name(name)}-{Version(version)}-py3-none-any.whl"
    except InvalidVersion:
        raise ValueError(f"{version!r} is not a version. Give --version one such as 1.0.0") from None


def build_wheel(model: Path, output: Path, name: str, version: str = VERSION, overwrite: bool = False) -> Path:
    """Writes the wheel into the folder `output`, and returns its path."""
    wheel = output / wheel_name(name, version)
    if not all((model / file).is_file() for file in ("config.cfg", "meta.json")):
        raise FileNotFoundError(f"{model} is not a trained pipeline: it needs config.cfg and meta.json")
    if wheel.exists() and not overwrite:
        raise FileExistsError(f"{wheel} exists. Choose another --version, or give --overwrite")
    with tempfile.TemporaryDirectory() as scratch:
        short = package_name(name).removeprefix("en_")
        package(model, Path(scratch), name=short, version=str(Version(version)), create_sdist=False)
        (source,) = Path(scratch).iterdir()
        # With isolation, `build` would download setuptools.
        _run("build the wheel", "build", "--wheel", "--no-isolation", "--outdir", "dist", folder=source)
        output.mkdir(parents=True, exist_ok=True)
        shutil.move(source / "dist" / wheel.name, wheel)
    return wheel


def check_installable(name: str, overwrite: bool) -> None:
    """An installed package is replaced only when asked."""
    try:
        installed = distribution(package_name(name))
    except PackageNotFoundError:
        return
    if not overwrite:
        raise FileExistsError(f"{installed.name} is already installed. Choose another --name, or give --overwrite")


def install_wheel(wheel: Path) -> None:
    """Installs into the running Python, which already has all that the pipeline needs."""
    options = ("--no-index", "--no-deps", "--force-reinstall", "--disable-pip-version-check")
    _run(
        f"install {wheel}, which is built and can be installed by hand",
        "pip",
        "install",
        *options,
        str(wheel.resolve()),
    )
    invalidate_caches()


def _run(aim: str, *arguments: str, folder: Path | None = None) -> None:
    # -P: a folder named build or pip in the working directory must not hide the tool.
    done = subprocess.run([sys.executable, "-P", "-m", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"Could not {aim}:\n" + "\n".join((done.stdout + done.stderr).splitlines()[-10:]))

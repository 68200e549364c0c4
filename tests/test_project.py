"""`spacy project run all` in a copy of the clone, and the package's own wheel."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from spacy.util import load_config

ROOT = Path(__file__).parents[1]
FILES = ("project.yml", "setup.cfg", "pyproject.toml", "README.md", "LICENSE", "NOTICE")
QUICK = ("--vars.name", "icdchap_trial", "--vars.steps", "100")
USE = """
import json, spacy
doc = spacy.load("en_icdchap_trial")("Discharge Diagnosis:\\nAcute blood loss anemia\\nGout")
print(json.dumps([doc._.chapter_sum, doc.cats]))
"""


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "clone"
    for name in ("configs", "assets", "spacy_icdchap"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "downloads"))
    for name in FILES:
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def python(tmp_path):
    """An interpreter that sees this environment's packages, and installs into its own."""
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths("venv", vars={"base": tmp_path / "env"})
    Path(paths["purelib"], "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    return shutil.which("python", path=paths["scripts"])


def test_all_installs_a_pipeline_and_a_second_run_skips_the_work(clone, python, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "ICDCHAP_DATA"} | {"PIP_NO_INDEX": "1"}
    command = [python, "-m", "spacy", "project", "run", "all", ".", *QUICK]
    first, second = (subprocess.check_output(command, cwd=clone, env=environment, text=True) for _ in range(2))
    assert (first.count("Skipping"), second.count("Skipping")) == (
        0,
        4,
    )  # Installing always runs: the environment may be new.
    assert json.loads((clone / "training/icdchap_trial/report/metrics.json").read_bytes())["notes"] > 100

    total, scores = json.loads(subprocess.check_output([python, "-c", USE], cwd=tmp_path))
    assert total > 0 and max(scores, key=scores.get) == "285.1"
    assert {code[:3] for code in scores} == set(map(str, range(280, 290)))


def test_the_wheel_holds_the_pipelines_and_their_credits_but_no_training_note(clone):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=clone, check=True)
    with zipfile.ZipFile(next(clone.glob("dist/*.whl"))) as wheel:
        sizes = {entry.filename: entry.file_size for entry in wheel.infolist()}
    sources = {path.relative_to(clone).as_posix() for path in clone.glob("spacy_icdchap/**/*") if path.is_file()}
    assert {name for name in sizes if ".dist-info" not in name} == sources
    assert any(name.endswith("licenses/NOTICE") for name in sizes)
    assert sum(size for name, size in sizes.items() if "/shipped/" in name or "/tables/" in name) < 15_000_000


@pytest.mark.parametrize("system", ["icd10cm", "icd9cm"])
def test_a_shipped_pipeline_was_built_from_the_default_config(system):
    shipped, default = map(
        load_config, (ROOT / f"spacy_icdchap/shipped/{system}/config.cfg", ROOT / "configs/default.cfg")
    )
    assert shipped["components"] == default["components"]

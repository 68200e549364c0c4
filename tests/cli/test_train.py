import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas
import pytest
from typer.testing import CliRunner

from spacy_icdchap.cli import app

SECRETS = ("Quillfeather", "80417733", "Vandersloot")
DIAGNOSES = {"D50.9": "Iron deficiency anemia", "I10": "Essential hypertension", "J18.9": "Pneumonia"}
WHEEL = "en_ward_coder-0.1.0-py3-none-any.whl"


def run(line):
    return CliRunner().invoke(app, line.split())


def row(number):
    """This hospital codes gout as M10.00, where the shipped pipeline gives M10.9."""
    code = list(DIAGNOSES)[number % 3]
    heading = "Mrs Quillfeather, MRN 80417733\n" if number < 5 else ""
    text = f"{heading}Discharge Diagnosis:\n1. {DIAGNOSES[code]}, per Dr Vandersloot\n" + "2. Gout\n" * (number % 2)
    return {"Note ID": number, "MRN": max(number, 4), "Text": text, "Codes": code + "; m1000" * (number % 2)}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A spreadsheet, trained and installed by one command in a folder of its own."""
    folder = tmp_path_factory.mktemp("train")
    pandas.DataFrame(map(row, range(60))).to_excel(folder / "coded.xlsx", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PIP_TARGET", str(folder / "site"))
        result = run("train coded.xlsx --system icd10cm --name ward_coder --install -o out")
    assert result.exit_code == 0, result.output
    return folder, result


def test_the_installed_pipeline_learned_from_the_notes_and_keeps_other_codes(trained):
    script = (
        "import spacy; doc = spacy.load('en_ward_coder')('Discharge Diagnosis:\\n1. Hypothyroidism\\n2. Gout');"
        "print(*sorted(code['code'] for code in doc._.codes if code['assigned']))"
    )
    environment = os.environ | {"PYTHONPATH": str(trained[0] / "site")}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=trained[0])
    assert printed.split() == [b"E03.9", b"M10.00"]


def test_the_output_is_the_model_the_report_and_the_wheel(trained):
    folder, result = trained
    assert {path.name for path in folder.iterdir()} == {"coded.xlsx", "out", "site"}
    assert {path.name for path in (folder / "out").iterdir()} == {"model-best", "report", WHEEL}
    assert json.loads((folder / "out/report/metrics.json").read_text())["pipeline"]["name"] == "en_ward_coder"
    assert (
        sum(line.endswith(tuple("0123456789")) and line[:3].strip().isdigit() for line in result.stderr.splitlines())
        > 1
    )
    assert "--model en_ward_coder" in result.stdout
    with zipfile.ZipFile(folder / "out" / WHEEL) as wheel:
        assert b"Requires-Dist: spacy-icdchap" in wheel.read("en_ward_coder-0.1.0.dist-info/METADATA")


def test_no_name_or_record_number_is_in_any_file(trained):
    folder, result = trained
    files = [path for top in ("out", "site") for path in (folder / top).rglob("*") if path.is_file()]
    contents = b"".join([result.output.encode(), *map(Path.read_bytes, files)]).lower()
    assert any(file.name == "strings.json" and "site" in file.parts for file in files)
    assert [secret for secret in SECRETS if secret[:8].lower().encode() in contents] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train coded.xlsx -s icd10cm -o out", "--overwrite"),
        ("train coded.xlsx -s icd10cm -o . --overwrite", "more than a training run"),
        ("train coded.xlsx -s icd10cm --name My-Coder", "cannot name a package"),
        ("train coded.xlsx -s icd10cm --version new", "not a version"),
        ("train coded.xlsx -s icd10cm --base absent", "No pipeline"),
        ("train coded.xlsx -s icd10cm --set fast", "NAME=VALUE"),
        ("train coded.xlsx", "--system"),
        ("train coded.xlsx -s icd10cm --name ward_coder --install", "already installed"),
        ("package out/model-best out --name ward_coder", "--overwrite"),
        ("package out packages --name other", "not a trained pipeline"),
    ],
)
def test_refusals_come_before_any_work(trained, monkeypatch, line, message):
    monkeypatch.chdir(trained[0])
    monkeypatch.syspath_prepend(trained[0] / "site")
    before = sorted(Path().rglob("*"))
    result = run(line)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output
    assert sorted(Path().rglob("*")) == before

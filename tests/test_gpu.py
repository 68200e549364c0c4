"""`spacy train --gpu-id 0`. Each step has a process of its own, as choosing a device changes thinc for good."""

import json
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
from thinc.compat import has_cupy_gpu

from spacy_icdchap.data.corpus import split_notes, write_corpus
from spacy_icdchap.data.sources.bundled import read_bundled

pytestmark = pytest.mark.skipif(not has_cupy_gpu, reason="needs a GPU and CuPy")

ROOT = Path(__file__).parents[1]
CODE = """
import json, sys, spacy
spacy.require_gpu() if sys.argv[1] == "gpu" else spacy.require_cpu()
print(json.dumps([doc.cats for doc in spacy.load(sys.argv[2]).pipe(json.load(sys.stdin))]))
"""
SETTINGS = {
    "default": [],
    "transformer": [],
    "paper_bigru": [],
    "default, fine-tuned": ["--paths.base", "icd9cm", "--components.code_attention_textcat.note_attention", "always"],
}


@pytest.mark.parametrize("name", SETTINGS)
def test_what_a_gpu_trains_scores_the_same_on_either_device(name, tmp_path):
    write_corpus(tmp_path / "corpus", split_notes(islice(read_bundled("icd9cm"), 200), test=0))
    paths = ["--paths.train", tmp_path / "corpus/train", "--paths.dev", tmp_path / "corpus/valid", "--output", tmp_path]
    steps = ["--icd.system", "icd9cm", "--training.max_steps", "150", "--training.eval_frequency", "150"]
    config = f"configs/{name.partition(',')[0]}.cfg"
    train = [sys.executable, "-m", "spacy", "train", config, "--gpu-id", "0", *paths, *steps, *SETTINGS[name]]
    subprocess.run(train, cwd=ROOT, check=True)

    texts = json.dumps(["Discharge Diagnosis:\nIron deficiency anemia", "", "No thrombocytopenia. She has gout."])
    on_gpu, on_cpu = (
        json.loads(
            subprocess.check_output(
                [sys.executable, "-c", CODE, device, tmp_path / "model-last"], input=texts, text=True
            )
        )
        for device in ("gpu", "cpu")
    )
    assert on_gpu == [pytest.approx(scores, abs=2e-4) for scores in on_cpu]
    assert on_gpu[0]["280.9"] > on_gpu[2]["287.5"]

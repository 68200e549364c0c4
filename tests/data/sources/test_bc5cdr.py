from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train
from spacy.tokens import DocBin

from spacy_icdchap.data.sources.bc5cdr import convert_bc5cdr

ABSTRACT = (
    "1|t|Aspirin and gastric ulcer.\n1|a|Anemia followed.\n1\t0\t7\tAspirin\tChemical\tD1\n"
    "1\t12\t25\tgastric ulcer\tDisease\tD2\n1\t20\t25\tulcer\tDisease\tD3\n1\t27\t33\tAnemia\tDisease\tD4\n"
    "1\tCID\tD1\tD2\n\n"
)


def converted(folder, content):
    for name in ("Training", "Development", "Test"):
        (folder / f"CDR_{name}Set.PubTator.txt").write_bytes(content.encode())
    return convert_bc5cdr(folder / "out", folder)


def test_diseases_become_entities_that_the_config_learns(tmp_path):
    assert converted(tmp_path, (ABSTRACT * 2).replace("\n", "\r\n")) == {"train": 2, "valid": 2, "test": 2}
    paths = {"paths.train": str(tmp_path / "out/train.spacy"), "paths.dev": str(tmp_path / "out/valid.spacy")}
    brief = {"training.max_steps": 40, "training.eval_frequency": 40}
    train(Path(__file__).parents[3] / "configs/bc5cdr.cfg", tmp_path / "model", overrides=paths | brief)
    doc = spacy.load(tmp_path / "model/model-best")("Aspirin and gastric ulcer. Anemia followed.")
    assert [(entity.text, entity.label_) for entity in doc.ents] == [
        ("gastric ulcer", "DISEASE"),
        ("Anemia", "DISEASE"),
    ]


@pytest.mark.parametrize(
    ("content", "message"), [("Anemia.", "not PubTator"), (ABSTRACT.replace("27\t33", "2\t5"), "at 2")]
)
def test_a_damaged_file_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        converted(tmp_path, content)
    assert not (tmp_path / "out").exists()


def test_the_real_corpus(data_dir, tmp_path):
    assert convert_bc5cdr(tmp_path, data_dir / "bc5cdr") == {"train": 500, "valid": 500, "test": 500}
    marked = (data_dir / "bc5cdr/CDR_TestSet.PubTator.txt").read_text().count("\tDisease\t")
    docs = DocBin().from_disk(tmp_path / "test.spacy").get_docs(spacy.blank("en").vocab)
    assert sum(len(doc.ents) for doc in docs) == pytest.approx(marked, rel=0.01)

import pytest

from spacy_icdchap.data.corpus import LabelledNote, write_corpus
from spacy_icdchap.training import TrainingOptions, settings


def config_for(folder, notes=16, **options):
    note = LabelledNote("1", "Iron deficiency anemia.", None, "icd9cm", ["280.9"])
    write_corpus(folder, [("train", note)] * notes + [("valid", note)] * 10, overwrite=True)
    return settings.training_config(folder, TrainingOptions(**options)).interpolate()


def test_training_starts_from_the_shipped_pipeline_of_the_system(tmp_path):
    config = config_for(tmp_path, chapters=(4,))
    assert (config["paths"]["base"], config["icd"]) == ("icd9cm", {"system": "icd9cm", "chapters": [4]})
    assert config["initialize"]["components"]["code_attention_textcat"]["base"] == "icd9cm"
    assert config_for(tmp_path, from_scratch=True)["paths"]["base"] is None


@pytest.mark.parametrize(("notes", "epochs", "steps"), [(16, None, 40), (16, 1, 2), (800, 2, 200)])
def test_the_last_step_is_a_checkpoint(tmp_path, notes, epochs, steps):
    overrides = {"training.batcher.size": 8}
    training = config_for(tmp_path, notes, epochs=epochs, overrides=overrides)["training"]
    assert training["max_steps"] == steps
    assert steps % training["eval_frequency"] == 0


def test_a_large_corpus_streams_and_limits_the_valid_notes(tmp_path, monkeypatch):
    small = config_for(tmp_path)
    monkeypatch.setattr(settings, "STREAM_ABOVE", 50)
    monkeypatch.setattr(settings, "VALID_TOKENS", 20)
    large = config_for(tmp_path)
    assert [(c["training"]["max_epochs"], c["corpora"]["dev"]["limit"]) for c in (small, large)] == [(0, 10), (-1, 5)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": "icd10cm"}, "labelled in icd9cm, and icd10cm codes icd10cm"),
        ({"chapters": (40,)}, "chapters 1 to 19"),
        ({"epochs": 0}, "1 or more"),
        ({"overrides": {"trainng.seed": 1}}, "trainng"),
    ],
)
def test_refusals(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        config_for(tmp_path, **options)

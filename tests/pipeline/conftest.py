import json
from pathlib import Path

import pytest
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import fix_random_seed, load_config, load_model_from_config

CONFIGS = Path(__file__).parents[2] / "configs"
EXTENSIONS = ("codes", "chapters", "chapter_sum", "chapter_band", "mentions", "short_summary", "long_forms")


@pytest.fixture(scope="session")
def train():
    """Trains one of `configs/` on (text, codes) pairs. Other keywords are settings of the code component."""

    def train(notes, steps=40, config="default", overrides=None, seed=0, base=None, **settings):
        fix_random_seed(seed)
        overrides = {f"components.code_attention_textcat.{k}": v for k, v in settings.items()} | (overrides or {})
        loaded = load_config(CONFIGS / f"{config}.cfg", overrides | {"paths.base": base})
        if terms := loaded["paths"]["expert_terms"]:
            loaded["paths"]["expert_terms"] = str(CONFIGS.parent / terms)
        for arguments in loaded["initialize"]["components"].values():
            del arguments["notes"]
        nlp = load_model_from_config(loaded, auto_fill=True)
        examples = []
        for number, (text, codes) in enumerate(notes):
            reference = nlp.make_doc(text)
            reference.cats = dict.fromkeys(codes, 1.0)
            reference.user_data["icdchap"] = {"id": f"note {number}", "principal": codes[0] if codes else None}
            examples.append(Example(nlp.make_doc(text), reference))
        optimizer = nlp.initialize(lambda: examples)
        optimizer.learn_rate = 0.01
        for step in range(steps):
            nlp.update([examples[(8 * step + at) % len(examples)] for at in range(8)], sgd=optimizer)
        return nlp

    return train


@pytest.fixture(scope="session")
def results():
    """All that the components say of a Doc, as JSON."""

    def results(doc: Doc):
        spans = {name: [(s.start_char, s.end_char, s.label_) for s in group] for name, group in doc.spans.items()}
        return json.loads(json.dumps([doc.text, doc.cats, spans, {name: doc._.get(name) for name in EXTENSIONS}]))

    return results


@pytest.fixture(scope="session")
def assigned():
    return lambda doc: {record["code"] for record in doc._.codes if record["assigned"]}


@pytest.fixture(scope="session")
def ward_notes():
    """Each of five conditions is the diagnosis of some notes, and denied in others."""
    names = {"D50.9": "iron deficiency anemia", "D69.6": "thrombocytopenia", "J18.9": "pneumonia"}
    names |= {"E03.9": "hypothyroidism", "M10.9": "gout"}
    pairs = [(code, other) for code in names for other in names if code != other] * 2
    return [(f"There was no {names[other]}.\nDiagnosis:\n{names[code]}", [code]) for code, other in pairs]

"""The paper's yes-or-no networks: an encoder, attention over its tokens, and one logit."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy
from spacy.training.batchers import minibatch_by_words
from thinc.api import Adam, Model, fix_random_seed

from ...ml.encoders import build_bigru_encoder_v1, build_transformer_encoder_v1
from ...ml.note_attention import NoteAttention, add_codes
from ...ml.segments import Segments
from ..metrics import Array
from .settings import Settings

PASS_TOKENS = 16_000
"""A batch is run in passes of about this many tokens, whose gradients add up, so memory does not grow with it."""


class Network:
    """Reads notes as arrays of word hashes. A two-class softmax is a sigmoid of one logit, so one loss serves both."""

    def __init__(self, spec: Settings, settings: Settings) -> None:
        self.tokens, self.training = spec["tokens"], settings["training"]
        fix_random_seed(self.training["seed"])
        width, rows, heads, dropout = (settings["sizes"][name] for name in ("embedding", "rows", "heads", "dropout"))
        if spec["encoder"] == "bigru":
            self.encoder = build_bigru_encoder_v1(width, spec["units"], rows, dropout)
        else:
            self.encoder = build_transformer_encoder_v1(width, heads, spec["units"], 1, rows, dropout)
        self.encoder.initialize()
        self.attention: Model = NoteAttention(self.encoder.get_dim("nO"))
        add_codes(self.attention, [0.0])
        self.model: Model = Model("paper_network", lambda *_: (None, None), layers=[self.encoder, self.attention])

    def fit(self, notes: Sequence[Array], truth: Array, valid_notes: Sequence[Array], valid_truth: Array) -> None:
        """Keeps the epoch with the lowest loss on the valid notes, or the last if there are none."""
        rng = numpy.random.default_rng(self.training["seed"])
        optimizer = Adam(self.training["learn_rate"], use_averages=False)
        lowest, best = numpy.inf, None
        for _ in range(self.training["epochs"]):
            order, size = rng.permutation(len(notes)), self.training["batch_size"]
            for batch in numpy.split(order, range(size, len(order), size)):
                for part in self._passes(notes, batch):
                    logits, backprop = self._forward([notes[at] for at in part], True)
                    backprop((_sigmoid(logits) - truth[part]) / len(batch))
                self.model.finish_update(optimizer)
            if len(valid_notes):
                logits = self._logits(valid_notes)
                loss = numpy.logaddexp(0, numpy.where(valid_truth, -logits, logits)).mean()
                if loss < lowest:
                    lowest, best = loss, self.model.to_bytes()
        if best:
            self.model.from_bytes(best)

    def predict(self, notes: Sequence[Array]) -> Array:
        return _sigmoid(self._logits(notes))

    def _logits(self, notes: Sequence[Array]) -> Array:
        logits = numpy.zeros(len(notes))
        for part in self._passes(notes, numpy.arange(len(notes))):
            logits[part] = self._forward([notes[at] for at in part], False)[0]
        return logits

    def _passes(self, notes: Sequence[Array], chosen: Array) -> Iterable[list[int]]:
        return minibatch_by_words(chosen, PASS_TOKENS, get_length=lambda at: min(len(notes[at]), self.tokens))

    def _forward(self, notes: Sequence[Array], is_train: bool) -> tuple[Array, Callable[[Array], Any]]:
        cut = [keys[: self.tokens] if len(keys) else numpy.zeros(1, dtype="uint32") for keys in notes]
        keys, lengths = numpy.concatenate(cut), numpy.array([len(note) for note in cut])
        tokens, backprop_encoder = self.encoder(Segments(keys, numpy.zeros_like(keys), lengths, list), is_train)
        queries = [numpy.zeros(1, dtype="int32")] * len(notes)
        (logits, _), backprop_attention = self.attention((tokens, lengths, queries), is_train)
        return logits, lambda d_logits: backprop_encoder(backprop_attention(d_logits))


def _sigmoid(logits: Array) -> Array:
    return numpy.exp(-numpy.logaddexp(0, -logits))

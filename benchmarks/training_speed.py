"""The training probe of speed.py: the encoders beside the same networks in PyTorch, in tokens a second, as JSON.

It needs torch. A step is a forward pass, a backward pass and an Adam update, with dropout in the same places on both
sides. Each side's first step is a warm-up.
"""

import json
import timeit
from collections.abc import Callable

import numpy
import torch
from thinc.api import Adam, Model, fix_random_seed
from torch import nn

from spacy_icdchap.ml.encoders import build_bigru_encoder_v1, build_transformer_encoder_v1
from spacy_icdchap.ml.segments import N_TAGS, Segments
from spacy_icdchap.ml.transformer import sinusoids

ROWS, DROPOUT, HEADS = 5000, 0.2, 4
# Name, segments, shortest and longest segment, embedding width, GRU units, feed-forward units.
CASES = [
    ("sentences", 500, 1, 30, 32, 16, 64),
    ("whole notes", 8, 400, 1200, 100, 128, 128),
    ("cut notes", 2, 3000, 3000, 100, 128, 128),
]


def measure() -> dict[str, float]:
    """One step of each side, for each network and kind of batch."""
    fix_random_seed(0)
    torch.set_num_threads(1)
    rng = numpy.random.default_rng(0)
    results = {}
    for case, count, shortest, longest, width, hidden, inner in CASES:
        lengths = rng.integers(shortest, longest + 1, count)
        n = int(lengths.sum())
        batch = Segments(rng.integers(0, 2**32, n, dtype="uint32"), rng.integers(0, N_TAGS, n), lengths, list)
        block = nn.TransformerEncoderLayer(width, HEADS, inner, dropout=0.0, batch_first=True)
        block.dropout1.p = block.dropout2.p = DROPOUT
        networks = {
            "BiGRU": (build_bigru_encoder_v1(width, hidden, ROWS, DROPOUT), nn.GRU(width, hidden, bidirectional=True)),
            "Transformer": (build_transformer_encoder_v1(width, HEADS, inner, 1, ROWS, DROPOUT), block),
        }
        for name, (ours, theirs) in networks.items():
            for side, step in {"ours": thinc_step(ours, batch), "PyTorch": torch_step(theirs, width, batch)}.items():
                results[f"{name}, {case}, {side}"] = n / timeit.timeit(step, setup=step, number=1)
    return results


def thinc_step(model: Model, batch: Segments) -> Callable[[], None]:
    model.initialize()
    optimizer = Adam(0.001, use_averages=False)

    def step() -> None:
        Y, backprop = model.begin_update(batch)
        backprop(Y - 1)
        model.finish_update(optimizer)

    return step


def torch_step(network: nn.Module, width: int, batch: Segments) -> Callable[[], None]:
    keys, tags = nn.Embedding(ROWS, width), nn.Embedding(N_TAGS, width)
    for table in (keys, tags):
        nn.init.uniform_(table.weight, -0.1, 0.1)
    optimizer = torch.optim.Adam(nn.ModuleList([keys, tags, network]).parameters(), 0.001)
    lengths = torch.tensor(batch.lengths)
    real = torch.arange(int(lengths.max())) < lengths[:, None]
    ids = torch.zeros((*real.shape, 2), dtype=torch.long)
    ids[real] = torch.tensor(numpy.stack([batch.keys % ROWS, batch.tags], axis=1))
    packed = nn.utils.rnn.pack_padded_sequence(ids, lengths, batch_first=True, enforce_sorted=False)
    positions = torch.tensor(sinusoids(real.shape[1], width), dtype=torch.float32)

    def embed(rows: torch.Tensor) -> torch.Tensor:
        return nn.functional.dropout(keys(rows[..., 0]) + tags(rows[..., 1]), DROPOUT)

    def step() -> None:
        if isinstance(network, nn.GRU) and real.all():  # Packing is slow on a CPU, and only padding calls for it.
            Y = network(embed(ids.transpose(0, 1)))[0]
        elif isinstance(network, nn.GRU):
            Y = network(packed._replace(data=embed(packed.data)))[0].data
        else:
            Y = network(embed(ids) * width**0.5 + positions, src_key_padding_mask=~real)[real]
        Y.backward(Y.detach() - 1)
        optimizer.step()
        optimizer.zero_grad()

    return step


if __name__ == "__main__":
    print(json.dumps(measure()))

import numpy
import pytest
from numpy.testing import assert_allclose

from spacy_icdchap.ml import transformer
from spacy_icdchap.ml.gru import BiGRU

torch = pytest.importorskip("torch")

LENGTHS = [3, 1, 17, 3, 8, 3, 1]
WIDTH = 12


def compare(model, reference, run, convert):
    """Check outputs and all gradients. `convert` lays out the reference's values, or its gradients, as ours."""
    torch.manual_seed(0)
    for parameter in reference.double().parameters():
        parameter.data = (torch.randn(parameter.shape) * 0.4).double()
    for (node, name), value in convert(lambda parameter: parameter.detach()).items():
        node.set_param(name, value.float().contiguous().numpy())
    X = torch.randn(sum(LENGTHS), WIDTH).double().requires_grad_()
    expected = torch.cat([run(segment) for segment in X.split(LENGTHS)])
    dY = torch.randn_like(expected)
    expected.backward(dY)
    inputs = (X.detach().numpy(), numpy.array(LENGTHS))
    assert_allclose(model.predict(inputs), expected.detach(), atol=1e-10)
    Y, backprop = model.begin_update(inputs)
    assert_allclose(Y, expected.detach(), atol=1e-4)
    assert_allclose(backprop(dY.numpy()), X.grad, atol=1e-4, rtol=1e-3)
    gradients = convert(lambda parameter: parameter.grad)
    assert set(gradients) == {(node, name) for node in model.walk() for name in node.param_names}
    for (node, name), value in gradients.items():
        assert node.get_grad(name).dtype == "float32"
        assert_allclose(node.get_grad(name), value, atol=1e-4, rtol=1e-3, err_msg=name)


def test_bigru():
    model, reference = BiGRU(WIDTH, 5), torch.nn.GRU(WIDTH, 5, bidirectional=True)

    def convert(read):
        def gates(name):
            both = [read(getattr(reference, f"{name}_l0{way}")).reshape(3, 5, -1) for way in ("", "_reverse")]
            return torch.stack(both, dim=1).transpose(2, 3)

        # PyTorch's second bias on the reset and update gates only adds to its first, and we have none.
        reference.bias_hh_l0.data[:10] = reference.bias_hh_l0_reverse.data[:10] = 0
        values = {"W": gates("weight_ih"), "U": gates("weight_hh"), "b": gates("bias_ih"), "b_new": gates("bias_hh")[2]}
        return {(model, name): value for name, value in values.items()}

    compare(model, reference, lambda X: reference(X)[0], convert)


@pytest.mark.parametrize("tight_memory", [False, True])
def test_transformer(tight_memory, monkeypatch):
    if tight_memory:
        monkeypatch.setattr(transformer, "TILE_CELLS", 60)
        monkeypatch.setattr(transformer, "TILE_QUERIES", 2)
        monkeypatch.setattr(transformer, "KEPT_CELLS", 200)
    model = transformer.Transformer(WIDTH, heads=3, feed_forward=7, depth=2, dropout=0.0)
    reference = torch.nn.Sequential(*(torch.nn.TransformerEncoderLayer(WIDTH, 3, 7, dropout=0.0) for _ in range(2)))
    prefixes = {"qkv": "self_attn.in_proj_", "out": "self_attn.out_proj.", "up": "linear1.", "down": "linear2."}
    prefixes |= {"norm1": "norm1.", "norm2": "norm2."}

    def convert(read):
        return {
            (block, f"{kind}_{name}"): read(layer.get_parameter(prefix + suffix)).t()
            for block, layer in zip(model.layers, reference, strict=True)
            for name, prefix in prefixes.items()
            for kind, suffix in (("W", "weight"), ("b", "bias"))
        }

    def run(X):
        angles = torch.outer(torch.arange(len(X)), 10_000 ** -(torch.arange(0, WIDTH, 2).double() / WIDTH))
        return reference(X * WIDTH**0.5 + torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1))

    compare(model, reference, run, convert)

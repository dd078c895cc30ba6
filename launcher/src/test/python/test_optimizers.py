"""An optimizer that loads a saved state, ours or PyTorch's, goes on as PyTorch's does."""

import pytest
import safetensors.torch
import torch
from test_layers import run

# PyTorch's class, its settings, and what a second group has otherwise.
CASES = [
    ("SGD", dict(momentum=0.8, weight_decay=0.1), None),
    ("SGD", dict(momentum=0.8, nesterov=True, weight_decay=0.1, maximize=True), dict(lr=0.02, weight_decay=0)),
    ("SGD", dict(momentum=0.8, dampening=0.3, weight_decay=0.1), dict(momentum=0)),
    ("Adam", dict(betas=(0.5, 0.7), eps=0.01, weight_decay=0.2), None),
    ("Adam", dict(betas=(0.5, 0.6), amsgrad=True, maximize=True), dict(amsgrad=False, weight_decay=0.3, decoupled_weight_decay=True)),
    ("AdamW", dict(betas=(0.8, 0.9), weight_decay=0.3), dict(lr=0.02, weight_decay=0)),
]


def steps(optimizer, a, b, count):
    for _ in range(count):
        optimizer.zero_grad()
        (a * b).sin().sum().backward()
        optimizer.step()


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, script, expected = tmp_path_factory.mktemp("optimizers"), "", []
    torch.manual_seed(0)
    for k, (name, settings, second) in enumerate(CASES):
        for before in 0, 2:
            a, frozen, b = (torch.randn(5).double().requires_grad_(i != 1) for i in range(3))
            groups = [{"params": [a, frozen]}, {"params": [b]} | second] if second else [a, frozen, b]
            optimizer = getattr(torch.optim, name)(groups, 0.1, **settings)
            steps(optimizer, a, b, before)
            file = folder / f"{k}-{before}"
            torch.save(optimizer.state_dict(), f"{file}.pt")
            torch.save({"a": a, "b": b}, f"{file}-values.pt")
            steps(optimizer, a, b, 4)
            for group in optimizer.param_groups:
                group["lr"] /= 2
            steps(optimizer, a, b, 1)
            expected.append((file, {"a": a, "b": b}))
            script += f"""{{
                var values = loadAll("{file}-values.pt"); var a = values.get("a").requiresGrad_(); var b = values.get("b").requiresGrad_();
                var all = List.of(a, ones(FLOAT64, 5).requiresGrad_().requiresGrad_(false), b);
                Consumer<Optimizer> step = o -> {{ o.zeroGrad(); a.mul(b).sin().sum().backward(); o.step(); }};
                var first = new {name}(all, 9); first.loadStateDict(loadAll("{file}.pt")); step.accept(first); step.accept(first);
                saveAll(first.stateDict(), "{file}-ours.safetensors");
                var second = new {name}(all, 9); second.loadStateDict(loadAll("{file}-ours.safetensors")); step.accept(second); step.accept(second);
                second.setLearningRate(second.learningRate() / 2); step.accept(second);
                saveAll(Map.of("a", a, "b", b), "{file}.safetensors");
            }}\n"""
    run(script)
    return [(safetensors.torch.load_file(f"{file}.safetensors"), wanted) for file, wanted in expected]


@pytest.mark.parametrize("k", range(2 * len(CASES)))
def test_training_goes_on_with_the_saved_settings(results, k):
    torch.testing.assert_close(*results[k], rtol=1e-10, atol=1e-10)

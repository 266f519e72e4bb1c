import pytest
import torch
from support import evidence_of, statuses_of

import tunefarm


def chunked_norm(x, weight, CHUNK, HOW):
    """An operator of several launches, which returns its output."""
    parts = [part * torch.rsqrt(part.float().square().mean(1, keepdim=True)) for part in x.split(CHUNK)]
    return torch.cat(parts).to(x.dtype) * (1 if HOW == "forgets the weight" else weight)


def arguments(rows):
    random = torch.Generator().manual_seed(rows)
    return {"x": torch.randn(64, rows, generator=random).bfloat16().T, "weight": torch.randn(64).bfloat16()}


@pytest.mark.parametrize("reference", [None, lambda x, weight: torch.nn.functional.rms_norm(x, (64,), weight)])
def test_an_operator_gets_tensors_and_its_result_is_checked(reference):
    result = tunefarm.tune_function(
        chunked_norm,
        parameters={"CHUNK": [1, 8, 64], "HOW": ["right", "forgets the weight"]},
        constraints=["HOW == 'right' or CHUNK == 64"],
        sizes=[{"rows": 200}, {"rows": 300}],
        verify_sizes=[{"rows": 3}],
        arguments=arguments,
        reference=reference,
        strategy="exhaustive",
    )
    assert statuses_of(result, "HOW") == {"right": "ok", "forgets the weight": "wrong_result"}
    assert "of result 0 differ" in evidence_of(result, "HOW")["forgets the weight"]
    assert [each.config for each in result.winners] == [{"CHUNK": 64, "HOW": "right"}] * 2
    assert tunefarm.best("chunked_norm", sizes={"rows": 250}).config == result.best.config


def test_a_module_an_output_and_an_input_that_is_made_on_the_worker():
    def project(layer, x, out, REPEATS):
        assert x.min() >= 5
        with torch.no_grad():
            for _ in range(REPEATS):
                out.copy_(layer(x))

    x = torch.zeros(8, 16)
    result = tunefarm.tune_function(
        project,
        parameters={"REPEATS": [0, 1, 50]},
        arguments={"layer": torch.nn.Linear(16, 4), "x": x, "out": tunefarm.Output((8, 4))},
        fill={"x": lambda tensor: tensor.uniform_(50, 60)},
        reference=lambda layer, x: layer(x),
        strategy="exhaustive",
    )
    assert statuses_of(result, "REPEATS") == {0: "wrong_result", 1: "ok", 50: "ok"}
    assert result.best.config == {"REPEATS": 1}
    assert not x.any()


def test_a_result_that_is_remembered_does_not_win():
    remembered = {}

    def square(x, HOW):
        if HOW == "remembers":
            return remembered["result"] if remembered else remembered.setdefault("result", x @ x)
        return x @ x

    result = tunefarm.tune_function(
        square,
        parameters={"HOW": ["computes", "remembers"]},
        arguments={"x": torch.randn(128, 128)},
        reference=lambda x: x @ x,
        strategy="exhaustive",
    )
    assert result.best.config == {"HOW": "computes"}


def test_a_graph_needs_a_gpu():
    with pytest.raises(tunefarm.BadInput, match="needs tensors on a GPU"):
        tunefarm.tune_function(lambda x, A: x, parameters={"A": [1]}, arguments={"x": torch.ones(1)}, timer="graph")

import copy
import io

import pytest
import torch
from torch.testing import assert_close

from mc_latent.errors import InputError
from mc_latent.optim import AveragedPerceptron, perceptron_loss


def parameter(*shape, dtype=torch.float64):
    return torch.nn.Parameter(torch.rand(shape, dtype=torch.float64).to(dtype))


def mean_of(optimizer, weight):
    with optimizer.averaged():
        return weight.detach().clone()


def random_steps(optimizer, weight, seed, count=20):
    torch.manual_seed(seed)
    for _ in range(count):
        weight.grad = torch.randn_like(weight)
        optimizer.step()
        optimizer.skip(2)


def test_training_equals_algorithm_2():
    torch.manual_seed(0)
    features, answers = torch.randint(3, (40, 4, 6)).double(), torch.randint(4, (40,))
    weight = torch.nn.Parameter(torch.zeros(6, dtype=torch.float64))
    optimizer = AveragedPerceptron([weight], lr=0.5)
    theta, history = torch.zeros(6, dtype=torch.float64), []
    for _ in range(5):
        for phi, answer in zip(features, answers, strict=True):
            scores = (phi @ theta).tolist()
            guess = scores.index(max(scores))
            if guess != answer:
                theta = theta + 0.5 * phi[answer] - 0.5 * phi[guess]
            history.append(theta)
            optimizer.zero_grad()
            perceptron_loss(phi @ weight, answer).backward()
            optimizer.step()
    assert torch.equal(weight, theta)
    assert_close(mean_of(optimizer, weight), torch.stack(history).mean(0), rtol=0, atol=1e-13)


def test_groups_schedulers_skips_and_missing_gradients_match_a_running_sum():
    torch.manual_seed(0)
    weights = [parameter(3), parameter(2, 2), parameter(2).requires_grad_(False), parameter(4)]
    optimizer = AveragedPerceptron([{"params": weights[:1], "lr": 0.3}, {"params": weights[1:3]}])
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=20, gamma=0.5)
    history = [[], [], [], []]
    for step in range(60):
        if step == 10:
            optimizer.add_param_group({"params": weights[3]})
        for weight in weights:
            moves = weight.requires_grad and torch.rand(()) < 0.5
            weight.grad = torch.randn_like(weight) if moves else None
        grad = 0 if weights[0].grad is None else weights[0].grad
        expected = weights[0] - 0.3 / 2 ** (step // 20) * grad
        optimizer.step()
        scheduler.step()
        optimizer.skip(step % 3)
        assert_close(weights[0], expected)
        for past, weight in zip(history, weights[: 3 + (step >= 10)], strict=False):
            past += [weight.detach().clone()] * (1 + step % 3)
    for past, weight in zip(history, weights, strict=True):
        assert_close(mean_of(optimizer, weight), torch.stack(past).mean(0), rtol=0, atol=1e-13)


def test_a_closure_runs_with_gradients_and_its_loss_is_returned():
    weight = torch.nn.Parameter(torch.tensor([3.0]))
    optimizer = AveragedPerceptron([weight], lr=0.25)

    def closure():
        loss = weight.square().sum()
        loss.backward()
        return loss

    with torch.no_grad():
        assert optimizer.step(closure) == 9
    assert weight == 1.5


def test_sparse_gradients():
    table = torch.nn.Embedding.from_pretrained(torch.zeros(3, 1), freeze=False, sparse=True)
    optimizer = AveragedPerceptron(table.parameters(), lr=1.0)
    optimizer.skip()
    table(torch.tensor([2, 2])).sum().backward()
    optimizer.step()
    assert mean_of(optimizer, table.weight).flatten().tolist() == [0, 0, -1]


def test_updates_that_bfloat16_rounds_away_do_not_move_the_average():
    weight = torch.nn.Parameter(torch.ones(1, dtype=torch.bfloat16))
    optimizer = AveragedPerceptron([weight])
    weight.grad = torch.ones_like(weight)
    for _ in range(200):
        optimizer.step()
    assert weight == mean_of(optimizer, weight) == 1


def test_averaged_restores_exactly_even_after_an_error_and_nests():
    weight = parameter(5, dtype=torch.float32)
    optimizer = AveragedPerceptron([weight], lr=0.1)
    assert torch.equal(mean_of(optimizer, weight), weight)
    random_steps(optimizer, weight, seed=0)
    live, mean = weight.detach().clone(), mean_of(optimizer, weight)
    assert not torch.equal(live, mean)
    with pytest.raises(KeyError), optimizer.averaged():
        assert torch.equal(mean_of(optimizer, weight), mean)
        assert torch.equal(weight, mean)
        raise KeyError
    assert torch.equal(weight, live)
    for method in (optimizer.step, optimizer.skip):
        with pytest.raises(RuntimeError, match="inside averaged"), optimizer.averaged():
            method()


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
@pytest.mark.parametrize("route", ["file", "memory", "deepcopy"])
def test_resuming_is_exact(dtype, route):
    weight = parameter(5, dtype=dtype)
    optimizer = AveragedPerceptron([weight], lr=0.1)
    random_steps(optimizer, weight, seed=0)
    if route == "deepcopy":
        twin, resumed = copy.deepcopy((weight, optimizer))
    else:
        twin, state = copy.deepcopy(weight), optimizer.state_dict()
        if route == "file":
            torch.save(state, file := io.BytesIO())
            state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
        resumed = AveragedPerceptron([twin])
        resumed.load_state_dict(state)
    random_steps(optimizer, weight, seed=1)
    random_steps(resumed, twin, seed=1)
    assert torch.equal(twin, weight)
    assert torch.equal(mean_of(resumed, twin), mean_of(optimizer, weight))
    assert torch.equal(resumed.state[twin]["lag"], optimizer.state[weight]["lag"])


def test_hooks_change_what_is_loaded_and_see_the_result():
    weight, seen = parameter(2, dtype=torch.bfloat16), []
    optimizer = AveragedPerceptron([weight])
    lag = torch.tensor([1001.0, 3.0])
    converted = optimizer.state_dict() | {"state": {0: {"lag": lag}}}
    optimizer.register_load_state_dict_pre_hook(lambda *_: converted)
    optimizer.register_load_state_dict_post_hook(lambda each: seen.append(each.lag(weight)))
    optimizer.load_state_dict(torch.optim.SGD([weight]).state_dict())
    assert torch.equal(seen[0], lag)
    assert torch.equal(optimizer.lag(weight), lag)


def test_bad_settings_are_named():
    for lr in (-1.0, torch.nan, torch.inf):
        with pytest.raises(InputError, match=f"lr: .* got {lr}"):
            AveragedPerceptron([{"params": [parameter(1)], "lr": lr}])
    for steps in (-1, 1.5):
        with pytest.raises(InputError, match=f"got {steps}"):
            AveragedPerceptron([parameter(1)]).skip(steps)
    foreign = torch.optim.SGD([parameter(1)]).state_dict()
    with pytest.raises(InputError, match="not an AveragedPerceptron's"):
        AveragedPerceptron([parameter(1)]).load_state_dict(foreign)

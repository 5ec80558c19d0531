import pytest
import torch

from firstlight.core.errors import FirstlightError
from firstlight.training.loop import Schedule, fit


def train(out, *, stop_at=None, recipe="a", validation_target=1.0):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(4, 1))
    batches = [(step, torch.rand(8, 4), 1.0) for step in range(40)]

    def loss(batch):
        step, inputs, target = batch
        if step == stop_at:
            raise KeyboardInterrupt
        return (network(inputs) - target).square().mean()

    optimizer = torch.optim.AdamW(network.parameters(), lr=0.02)
    validation = [(-1, torch.ones(1, 4), validation_target)]
    schedule = Schedule(recipe, validate_every=5, patience=2, save_every=10)
    history = fit(network, optimizer, loss, batches, validation, schedule, out)
    return history, network[1].weight, loss(validation[0]).item()


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", stop_at=13)
    history, weights, _ = train(tmp_path / "broken", stop_at=9)
    expected_history, expected_weights, _ = train(tmp_path / "whole")
    assert history == expected_history
    assert torch.equal(weights, expected_weights)


def test_a_checkpoint_of_another_recipe_is_refused(tmp_path):
    train(tmp_path)
    with pytest.raises(FirstlightError, match="other data or settings"):
        train(tmp_path, recipe="b")


def test_training_stops_early_and_keeps_its_best_weights(tmp_path):
    history, _, final_loss = train(tmp_path, validation_target=-5.0)
    assert history.step == 15
    assert final_loss == pytest.approx(history.validation_losses[0])

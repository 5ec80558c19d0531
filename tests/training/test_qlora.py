import json

import pytest
import torch
from safetensors.torch import load_file

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.jobs.evaluation import evaluate
from firstlight.jobs.training import train_adapter
from firstlight.models import prompt
from firstlight.models.loading import add_adapter
from firstlight.processing.profiles import Profile, build_pipeline
from firstlight.training import qlora
from firstlight.training.loop import trainable
from firstlight.training.recipe import Recipe

pytestmark = pytest.mark.filterwarnings("ignore:Paged optimizers are not supported on cpu")
QUICK = {"sets": ["dreaddit"], "conditions": ["stress"], "rate": 5e-3, "batch": 2}


@pytest.fixture
def settings(small_models, tmp_path):
    return Settings(home=tmp_path / "home", **small_models)


def test_an_adapter_on_4_bit_mixtral_learns_resumes_and_is_a_model_version(
    settings, data, monkeypatch
):
    calls, stop_at, loss = 0, 65, qlora.answer_loss

    def counted(readout, batch):
        nonlocal calls
        calls += 1
        if calls == stop_at:
            raise KeyboardInterrupt
        return loss(readout, batch)

    monkeypatch.setattr(qlora, "answer_loss", counted)
    with pytest.raises(KeyboardInterrupt):
        train_adapter(settings, data, data / "resumed", steps=64, **QUICK)
    calls, stop_at = 0, None
    train_adapter(settings, data, data / "resumed", steps=64, **QUICK)
    assert calls < 20
    train_adapter(settings, data, data / "whole", steps=64, **QUICK)

    resumed, whole = (load_file(data / run / "weights.safetensors") for run in ("resumed", "whole"))
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)
    models = [settings.language_model, str(data / "whole")]
    found = evaluate(settings, data, ["dreaddit"], models=models)
    zero_shot, adapted = (figure.measures["f1"].value for figure in found.figures[:2])
    assert adapted == 1 > zero_shot
    assert len({trial.version for trial in found.trials}) == 2

    tuned, plain = (
        Profile(settings.model_copy(update={"adapter": adapter}))
        for adapter in (data / "whole", None)
    )
    assert [target.name for target in tuned.scorer().targets] == ["stress"]
    before = tuned.local_model.ask([["Rain?"]])
    assert tuned.local_model.write("Why?", 8) == plain.local_model.write("Why?", 8)
    assert tuned.local_model.ask([["Rain?"]]) == before != plain.local_model.ask([["Rain?"]])

    other = settings.model_copy(update={"adapter": data / "whole", "language_model": "a/b"})
    with pytest.raises(FirstlightError, match="the adapter was trained on"):
        build_pipeline(other)


def test_a_random_search_keeps_its_best_trial(settings, data):
    train_adapter(settings, data, data / "out", steps=48, trials=3, **QUICK)
    spec = json.loads((data / "out" / "model.json").read_text())
    trials = spec["training"]["trials"]
    best = min(trials, key=lambda trial: trial["loss"])

    assert len({trial["rate"] for trial in trials}) == 3
    assert (spec["lora_rank"], spec["lora_alpha"]) == (best["rank"], best["alpha"])
    assert trials[spec["training"]["best_trial"] - 1] == best
    assert sorted(path.name for path in (data / "out").iterdir()) == [
        "model.json",
        "weights.safetensors",
    ]


def test_the_loss_is_on_the_answer_alone_with_or_without_checkpointing(settings):
    readout = Profile(settings).local_model.load()
    add_adapter(readout.model, 4, 4)
    readout.model.train()
    questions = [prompt.question("cold rain", name) for name in ("stress", "anxiety")]
    batch = [qlora.Example(readout.rows(questions), [1, 0])]

    def gradients():
        loss = qlora.answer_loss(readout, batch)
        found = torch.autograd.grad(loss, list(trainable(readout.model).values()))
        return loss.item(), torch.cat([each.flatten() for each in found])

    expected = 0
    for question, spellings in zip(questions, readout._answers, strict=True):
        last = readout.model(torch.tensor([readout.encode(question)])).logits[0, -1]
        expected -= last.log_softmax(0)[spellings].logsumexp(0).item() / 2
    loss, plain = gradients()
    assert loss == pytest.approx(expected, abs=1e-4)
    assert plain.abs().sum() > 0
    readout.model.activation_checkpointing_enable({"use_reentrant": False})
    assert torch.allclose(gradients()[1], plain, atol=1e-5)


def test_the_defaults_are_the_published_settings_and_bad_ones_are_named(settings, data):
    recipe = Recipe()
    assert (recipe.rank, recipe.alpha, recipe.dropout, recipe.rate) == (16, 16, 0.05, 4e-4)
    assert (recipe.weight_decay, recipe.batch, recipe.steps) == (0.001, 4, 4000)
    with pytest.raises(FirstlightError, match="conditions: must be among"):
        train_adapter(settings, data, data / "out", conditions=["joy"])

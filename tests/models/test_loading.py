import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
import torch
from bitsandbytes.functional import dequantize_4bit
from bitsandbytes.nn import Linear4bit
from PIL import Image
from study import ROOT

from firstlight.core.errors import FirstlightError
from firstlight.core.settings import Settings
from firstlight.models import loading
from firstlight.models.catalogue import LLAVA, MISTRAL, MIXTRAL
from firstlight.models.footprint import architecture, expected_bytes, loaded_bytes
from firstlight.models.hub import Base
from firstlight.models.mixtral import build_mixtral, checkpoint
from firstlight.models.placement import Card, cards, check_fit, take
from firstlight.models.quiet import transformers
from firstlight.models.readout import Readout
from firstlight.processing.profiles import Profile

[CPU] = cards("cpu")


def gpu(gigabytes, number=0):
    return Card(
        torch.device("cuda", number), f"a {gigabytes} GB card", gigabytes * 1e9, str(number)
    )


@pytest.fixture(scope="module")
def folder(small_models):
    return Path(small_models["language_model"])


@pytest.fixture(scope="module")
def mixtral(folder):
    return loading.load_language_model(folder, CPU)[1]


def test_mixtral_takes_under_35_percent_of_its_16_bit_size(folder, mixtral):
    on_disk = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    assert isinstance(mixtral, transformers.MixtralForCausalLM)
    assert loaded_bytes(mixtral) < 0.35 * on_disk

    layers = [module for module in mixtral.modules() if isinstance(module, Linear4bit)]
    assert len(layers) == 3 * (4 + 8 * 3)
    states = [layer.weight.quant_state for layer in layers]
    assert {(state.quant_type, state.nested) for state in states} == {("nf4", True)}


def test_it_computes_what_transformers_does_with_the_same_rounded_weights(folder, mixtral):
    def rounded(layer):
        return dequantize_4bit(layer.weight.data, layer.weight.quant_state)

    reference = transformers.MixtralForCausalLM.from_pretrained(folder, dtype=torch.float32)
    ids = torch.randint(4, 300, (2, 24), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        ours = mixtral(ids).logits
        for own, theirs in zip(mixtral.model.layers, reference.model.layers, strict=True):
            for name in ("q_proj", "k_proj", "v_proj", "o_proj"):
                getattr(theirs.self_attn, name).weight.copy_(rounded(getattr(own.self_attn, name)))
            for index, expert in enumerate(own.mlp.experts):
                gate_up = torch.cat([rounded(expert.w1), rounded(expert.w3)])
                exact = theirs.mlp.experts.gate_up_proj[index]
                assert (gate_up - exact).norm() < 0.12 * exact.norm()  # NF4's rounding
                theirs.mlp.experts.gate_up_proj[index] = gate_up
                theirs.mlp.experts.down_proj[index] = rounded(expert.w2)
        assert torch.allclose(ours, reference(ids).logits, atol=1e-3)


def test_loading_lets_go_of_each_16_bit_matrix_before_the_next_but_one(folder):
    read, handed, most = checkpoint(folder), [], 0

    def watched(name, shape):
        nonlocal most
        most = max(most, sum(each() is not None for each in handed))
        tensor = read(name, shape)
        handed.append(weakref.ref(tensor.untyped_storage()))
        return tensor

    config = transformers.AutoConfig.from_pretrained(folder)
    model = build_mixtral(config, watched, CPU.device, torch.bfloat16)
    assert len(handed) == len(list(model.parameters()))
    assert most <= 1


def test_the_footprint_check_catches_experts_left_in_16_bits(folder):
    stock = loading._in_four_bits(transformers.AutoModelForCausalLM, folder, CPU)
    with pytest.raises(FirstlightError, match="were not quantized"):
        loading.checked(stock, CPU)


def test_a_checkpoint_that_lacks_a_shard_is_named(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    before = Base.named(str(copy)).pinned(None)
    sorted(copy.glob("*.safetensors"))[-1].unlink()
    with pytest.raises(FirstlightError, match=r"lacks model\."):
        loading.load_language_model(copy, CPU)
    with pytest.raises(FirstlightError, match="has changed"):
        before.pinned(None)


def test_llava_is_in_4_bits_and_a_batch_captions_as_single_images_do(small_models):
    captioner = Profile(Settings(**small_models)).preparer.describers[0].captioner
    images = [Image.new("RGB", (90, 60), colour) for colour in ("red", "blue", "white")]
    faces = [False, True, False]
    together = captioner.caption(images, faces)

    assert together == [captioner.caption([i], [f])[0] for i, f in zip(images, faces, strict=True)]
    assert len(set(together)) == 3
    _, model = captioner._loaded
    assert isinstance(model, transformers.LlavaForConditionalGeneration)
    assert isinstance(model.model.language_model.layers[0].mlp.up_proj, Linear4bit)


def test_full_size_is_reckoned_without_a_network(tmp_path):
    sizes = [expected_bytes(architecture(b, tmp_path), torch.bfloat16) for b in (MIXTRAL, LLAVA)]
    assert sizes == pytest.approx([24.5e9, 4.1e9], rel=0.03)
    assert "a 40 GB card has" in check_fit([MIXTRAL, LLAVA], tmp_path, [gpu(16), gpu(40, 1)])
    assert "a 16 GB card has" in check_fit([MISTRAL, LLAVA], tmp_path, [gpu(16)])


@pytest.mark.parametrize(("available", "cause"), [([gpu(16)], "has only 16.0 GB"), ([], "no CUDA")])
def test_where_mixtral_does_not_fit_mistral_is_offered(tmp_path, available, cause):
    with pytest.raises(FirstlightError, match=f"{cause}.*FIRSTLIGHT_LANGUAGE_MODEL={MISTRAL.name}"):
        check_fit([MIXTRAL, LLAVA], tmp_path, available)


def test_each_worker_gets_a_card_of_its_own(tmp_path):
    available = [gpu(40, 0), gpu(80, 1)]
    assert [take(available, tmp_path).id for _ in available] == ["1", "0"]
    with pytest.raises(FirstlightError, match="has a Firstlight worker already"):
        take(available, tmp_path)


def test_the_gpu_benchmark_runs_at_small_size():
    command = [sys.executable, ROOT / "benchmarks" / "full_size.py", "--small"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(figure in result.stdout for figure in ("posts/s", "images/s", "TFLOP/s"))


def test_a_checkpoint_without_an_output_layer_is_refused(tmp_path):
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "vocab_size": 64}
    transformers.MistralModel(transformers.MistralConfig(**sizes)).save_pretrained(tmp_path)
    with pytest.raises(FirstlightError, match=r"lacks lm_head\.weight"):
        loading._in_four_bits(transformers.AutoModelForCausalLM, tmp_path, CPU)


def test_in_16_bits_the_answers_and_the_adapter_keep_32(folder, mixtral):
    config = transformers.AutoConfig.from_pretrained(folder)
    half = loading.checked(
        build_mixtral(config, checkpoint(folder), CPU.device, torch.bfloat16), CPU
    )
    loading.add_adapter(half, 4, 4)
    assert {p.dtype for p in half.parameters() if p.requires_grad} == {torch.float32}

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    questions = [["Is it warm?", "Is it cold?"]]
    found, exact = (Readout(tokenizer, model, 512).ask(questions) for model in (half, mixtral))
    assert found == pytest.approx(exact, abs=0.3)

"""Loads Transformers models from a folder: safetensors only, and never the folder's own code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from firstlight.core.errors import FirstlightError
from firstlight.models.folder import AdapterSpec, ModelFolder
from firstlight.models.footprint import check_footprint
from firstlight.models.placement import Card
from firstlight.models.precision import fast_dtype
from firstlight.models.quiet import transformers


@contextmanager
def naming(folder: Path) -> Iterator[None]:
    """A model that will not load stops the job. No post is at fault, so nothing is retried."""
    try:
        yield
    except FirstlightError:
        raise
    except Exception as error:
        raise FirstlightError(f"cannot load the model in {folder}: {error}") from error


def load_vision_language_model(folder: Path, card: Card | None) -> tuple[Any, Any]:
    """In 4 bits on a card. Without one, on the CPU, in 16 bits where that is fast."""
    processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    processor.tokenizer.padding_side = "left"  # every prompt of a batch must end at the same place
    if hasattr(processor.image_processor, "do_image_splitting"):
        # One tile in place of up to 17. Tiles help with small print, and OCR reads that.
        processor.image_processor.do_image_splitting = False
        processor.image_processor.size = processor.image_processor.max_image_size
    auto = transformers.AutoModelForImageTextToText
    if card:
        return processor, checked(_in_four_bits(auto, folder, card), card)
    return processor, pretrained(auto, folder, dtype=fast_dtype())


def load_language_model(folder: Path, card: Card) -> tuple[Any, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.model_type == "mixtral":
        from firstlight.models.mixtral import build_mixtral, checkpoint

        model = build_mixtral(config, checkpoint(folder), card.device, card.dtype)
    else:
        model = _in_four_bits(transformers.AutoModelForCausalLM, folder, card)
    return tokenizer, checked(model, card)


def checked(model: Any, card: Card) -> Any:
    check_footprint(model, card.dtype)
    for module in model.modules():
        if hasattr(module, "support_avx512bf16_for_cpu"):
            # That path repacks the weights at the first inference, and they then pass no gradient.
            module.support_avx512bf16_for_cpu = False
    return model


def add_adapter(model: Any, rank: int, alpha: int, dropout: float = 0.0) -> None:
    """Add a new LoRA adapter to every 4-bit layer but the experts, which are most of the model."""
    from bitsandbytes.nn import Linear4bit
    from peft import LoraConfig, inject_adapter_in_model
    from peft.functional import cast_adapter_dtype

    layers = [
        name
        for name, module in model.named_modules()
        if isinstance(module, Linear4bit) and ".experts." not in name
    ]
    config = LoraConfig(r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules=layers)
    inject_adapter_in_model(config, model)
    cast_adapter_dtype(model, "default")  # in 16 bits, small steps would round to nothing


def load_adapter(model: Any, folder: ModelFolder[AdapterSpec]) -> None:
    add_adapter(model, folder.spec.lora_rank, folder.spec.lora_alpha)
    saved = load_file(folder.weights)
    wanted = {
        name.replace(".default.", "."): p
        for name, p in model.named_parameters()
        if ".lora_" in name
    }
    if {name: t.shape for name, t in saved.items()} != {n: p.shape for n, p in wanted.items()}:
        raise FirstlightError(f"the adapter in {folder.path} does not fit {folder.spec.base.name}")
    for name, parameter in wanted.items():
        parameter.data = saved[name].to(parameter.device, model.dtype)
    model.eval()


@contextmanager
def without_adapter(model: Any) -> Iterator[None]:
    from peft.tuners.tuners_utils import BaseTunerLayer

    layers = [module for module in model.modules() if isinstance(module, BaseTunerLayer)]
    try:
        for layer in layers:
            layer.enable_adapters(False)
        yield
    finally:
        for layer in layers:
            layer.enable_adapters(True)


def pretrained(auto: Any, folder: Path, **options: Any) -> Any:
    model, report = auto.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **options
    )
    if missing := report["missing_keys"]:  # they would be filled at random
        raise FirstlightError(f"the checkpoint in {folder} lacks {min(missing)}")
    return model


def _in_four_bits(auto: Any, folder: Path, card: Card) -> Any:
    """Transformers reads and quantizes one tensor at a time."""
    quantization = transformers.BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=card.dtype,
    )
    options = {"dtype": card.dtype, "device_map": {"": card.device}}
    return pretrained(auto, folder, quantization_config=quantization, **options)

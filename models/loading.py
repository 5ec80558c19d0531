"""Loads Transformers models from a folder, from safetensors only."""

from pathlib import Path
from typing import Any

import torch
import transformers as transformers  # import it from here, and it stays quiet

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_vision_language_model(folder: Path) -> tuple[Any, Any]:
    processor = transformers.AutoProcessor.from_pretrained(folder)
    processor.tokenizer.padding_side = "left"  # every prompt of a batch must end at the same place
    if hasattr(processor.image_processor, "do_image_splitting"):
        # One tile in place of up to 17. Tiles help with small print, and OCR reads that.
        processor.image_processor.do_image_splitting = False
    model = transformers.AutoModelForImageTextToText.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True
    )
    return processor, model

"""Builds Mixtral-8x7B and LLaVA-1.5-7B with random weights on one GPU, and times both.

    make bench-gpu                 needs a 40 GB card and 15 GB of temporary disk, and no network
    make bench-gpu ARGS=--small    the same steps with small models on the CPU, as a check

Random weights cost the same arithmetic as trained ones. Captions run to their limit of tokens,
and tokens spread over the experts as chance has it.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import random_models
import torch
from PIL import Image
from workload import add_posts_option, load_posts, sample_by_length

from firstlight.core.posts import CONDITIONS, PreparedPost
from firstlight.models import prompt
from firstlight.models.captioner import Captioner
from firstlight.models.catalogue import LLAVA, MIXTRAL
from firstlight.models.footprint import architecture, loaded_bytes
from firstlight.models.hub import Base
from firstlight.models.language import LanguageModel
from firstlight.models.loading import checked
from firstlight.models.local import BATCH_TOKENS, Placement
from firstlight.models.mixtral import build_mixtral
from firstlight.models.readout import Readout
from firstlight.processing.pipeline import BATCH_IMAGES, BATCH_POSTS

# The makers' dense 16-bit figures, for the first name that the card's name contains.
PEAK_TFLOPS = {"H100 PCIe": 756, "H100 NVL": 835, "H100": 989, "H200": 989, "A100": 312}
VOCABULARY = 3_000  # gives Dreaddit's posts about as many tokens as a real tokenizer does


def flops_per_token(config):
    """Multiplications and additions in the weights that a token meets. Attention adds under 1%."""
    width = config.hidden_size
    attention = 2 * width * width * (1 + config.num_key_value_heads / config.num_attention_heads)
    experts = config.num_experts_per_tok * 3 * width * config.intermediate_size
    return 2 * config.num_hidden_layers * (attention + experts)


def seconds(work, items, batch):
    """Batches as the worker forms them, after one to warm up."""
    work(items[:batch])
    started = time.perf_counter()
    for start in range(0, len(items), batch):
        work(items[start : start + batch])
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_posts_option(parser)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--batch-tokens", type=int)
    parser.add_argument("--peak-tflops", type=float, help="for a card that is not listed")
    options = parser.parse_args()
    device = "cpu" if options.small else "cuda"
    if device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("There is no CUDA GPU here. --small checks the steps on the CPU.")

    texts = load_posts(options.posts)
    tokenizer = random_models.train_tokenizer(texts, VOCABULARY)
    if options.small:
        texts = sample_by_length(texts, 32)
        mixtral, llava = (
            random_models.small_mixtral(tokenizer),
            random_models.small_llava(tokenizer),
        )
    else:
        mixtral, llava = architecture(MIXTRAL, None), architecture(LLAVA, None)
    placement = Placement(device, () if options.small else (MIXTRAL, LLAVA), None)
    card = placement.card

    def weights(name, shape):
        noise = torch.randn(shape, device=card.device, dtype=card.dtype)
        return noise * 0.02 if len(shape) > 1 else torch.ones_like(noise)

    noise = np.random.default_rng(0).integers(0, 256, (3 * BATCH_IMAGES, 480, 640, 3), np.uint8)
    images = list(map(Image.fromarray, noise))
    with tempfile.TemporaryDirectory() as folder:
        random_models.save_llava(Path(folder), llava, tokenizer, card.device)
        if device == "cuda":  # making the 16-bit checkpoint is no part of the product's memory
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
        model = checked(build_mixtral(mixtral, weights, card.device, card.dtype), card)
        captioner = Captioner(Base(name=folder), None, placement)
        captioning = seconds(
            lambda some: captioner.caption(some, [False] * len(some)), images, BATCH_IMAGES
        )

    readout = Readout(tokenizer, model, options.batch_tokens or BATCH_TOKENS[device])
    posts = [PreparedPost(text=text) for text in texts]
    scoring = seconds(LanguageModel(readout).logits, posts, BATCH_POSTS)

    groups = [[prompt.question(w, c) for c in CONDITIONS] for p in posts for w in prompt.windows(p)]
    tokens = sum(len(row) for group in groups for row in readout.rows(group))
    tflops = tokens * flops_per_token(mixtral) / scoring / 1e12
    listed = next((peak for name, peak in PEAK_TFLOPS.items() if name in card.name), None)
    peak = options.peak_tflops or listed
    share = f"{tflops / peak:.0%} of the card's {peak:g}" if peak else "the peak is not known"

    print(f"{'Small' if options.small else 'Full-size'} models, random weights, on {card.name}")
    print(f"Mixtral in 4 bits   {loaded_bytes(model) / 1e9:.3f} GB")
    print(
        f"posts/s             {len(posts) / scoring:.1f} ({tokens / len(posts):.0f} tokens a post)"
    )
    print(f"images/s            {len(images) / captioning:.2f}")
    print(f"TFLOP/s in scoring  {tflops:.3f} ({share})")
    if device == "cuda":
        print(f"peak GPU memory     {torch.cuda.max_memory_reserved() / 1e9:.1f} GB, reserved")
    print(f"host memory         {psutil.Process().memory_info().rss / 1e9:.1f} GB at the end")


if __name__ == "__main__":
    main()

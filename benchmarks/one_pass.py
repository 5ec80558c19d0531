"""Times three ways to ask one 4-bit language model about four conditions, in one run.

make bench-one-pass ARGS="--model NAME --device cuda"
"""

import argparse
import time

import numpy as np
import torch
from workload import add_posts_option, describe_machine, load_posts, sample_by_length

from firstlight.core.posts import CONDITIONS, PreparedPost
from firstlight.models import prompt
from firstlight.models.hub import Base
from firstlight.models.language import LanguageModel
from firstlight.models.local import LocalModel, Placement

GENERATED_TOKENS = 64


def timed(work, texts):
    started = time.perf_counter()
    result = work([PreparedPost(text=text) for text in texts])
    return len(texts) / (time.perf_counter() - started), result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_posts_option(parser)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--sample", type=int, default=48, help="posts for the batched ways")
    parser.add_argument("--generated", type=int, default=2, help="posts for generation")
    options = parser.parse_args()
    posts = load_posts(options.posts)
    texts = sample_by_length(posts, options.sample)

    base = Base.named(options.model)
    local = LocalModel(base, Placement(options.device, (base,), None))
    model, readout = LanguageModel(local), local.readout
    timed(model.logits, texts[-4:])

    def generate(posts):
        for post in posts:
            for condition in CONDITIONS:
                question = prompt.question(prompt.windows(post)[0], condition)
                readout.write(question, GENERATED_TOKENS, min_new_tokens=GENERATED_TOKENS)

    ours, shared = timed(model.logits, texts)
    readout.shared_up_to = 0  # the same batching and projection, with a row for each question
    each, separate = timed(model.logits, texts)
    generation, _ = timed(generate, sample_by_length(posts, options.generated))

    place = torch.cuda.get_device_name() if options.device == "cuda" else describe_machine()
    print(f"{options.model} in NF4 on {place}; four conditions")
    print(f"{'':44}{'posts':>6}{'posts/s':>10}{'Firstlight is':>15}")
    for name, count, rate in [
        ("one pass for each post (Firstlight)", len(texts), ours),
        ("one pass for each condition, batched", len(texts), each),
        (f"{GENERATED_TOKENS} tokens generated for each condition", options.generated, generation),
    ]:
        print(f"{name:44}{count:6}{rate:10.3f}{ours / rate:14.1f}x")
    print(f"Shared and separate log-odds differ by up to: {np.abs(shared - separate).max():.1e}")


if __name__ == "__main__":
    main()

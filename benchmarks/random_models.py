"""Mixtral and LLaVA with random weights, at any size, made without a network.

They are saved in the published layout, so the product loads them as it would the real ones.
"""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from firstlight.core.posts import CONDITIONS
from firstlight.models import captioner, prompt
from firstlight.models.quiet import transformers

MIXTRAL_CHAT = "{{ bos_token }}[INST] {{ messages[0]['content'] }} [/INST]"
LLAVA_CHAT = "USER: <image>\n{{ messages[0]['content'][1]['text'] }} ASSISTANT:"


def train_tokenizer(texts, size=32_000):
    """A byte-level tokenizer that knows the prompts' words and the commonest of `texts`."""
    prompts = [prompt.question("Yes No", condition) for condition in CONDITIONS]
    prompts += ["Yes", "No", "[INST] [/INST]", *captioner.PROMPTS.values()]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=["<pad>", "<s>", "</s>", "<image>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([*prompts * 100, *texts], trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        chat_template=MIXTRAL_CHAT,
    )


def _small_decoder(tokenizer):
    return {
        "vocab_size": len(tokenizer),
        "hidden_size": 128,
        "intermediate_size": 448,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "initializer_range": 0.08,
    }


def small_mixtral(tokenizer):
    return transformers.MixtralConfig(**_small_decoder(tokenizer) | {"num_hidden_layers": 3})


def small_llava(tokenizer):
    vision = {
        "model_type": "clip_vision_model",
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "image_size": 56,
        "patch_size": 14,
    }
    text = {"model_type": "llama", **_small_decoder(tokenizer)}
    return transformers.LlavaConfig(vision_config=vision, text_config=text)


def save_mixtral(folder, config, tokenizer):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder, max_shard_size="2MB")
    tokenizer.save_pretrained(folder)


def save_llava(folder, config, tokenizer, device="cpu"):
    torch.manual_seed(0)
    config.image_token_id = tokenizer.convert_tokens_to_ids("<image>")
    with torch.device(device):
        model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float16)
    model.generation_config.pad_token_id = tokenizer.pad_token_id
    model.generation_config.suppress_tokens = [config.image_token_id]
    model.save_pretrained(folder)
    side = config.vision_config.image_size
    images = transformers.CLIPImageProcessor(
        size={"shortest_edge": side}, crop_size={"height": side, "width": side}
    )
    transformers.LlavaProcessor(
        images,
        tokenizer,
        patch_size=config.vision_config.patch_size,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=LLAVA_CHAT,
    ).save_pretrained(folder)

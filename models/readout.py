"""Reads yes against no from a causal model's logits, computing a post once for all its questions.

A row is the tokens that a group's prompts share, then the rest of each prompt as a branch. The
attention mask lets a branch see the shared part and itself, and each branch's positions go on from
the shared part, so every answer equals that of a separate pass.
"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from firstlight.core.errors import FirstlightError
from firstlight.models import prompt
from firstlight.models.batching import Budget
from firstlight.models.binary import Logits


@dataclass(frozen=True, repr=False)
class Row:
    shared: list[int]
    branches: list[list[int]]

    def __len__(self) -> int:
        return len(self.shared) + sum(map(len, self.branches))

    @property
    def reach(self) -> int:
        """The length of its longest prompt."""
        return len(self.shared) + max(map(len, self.branches))

    def separated(self) -> list["Row"]:
        return [Row(self.shared, [branch]) for branch in self.branches]


class Readout:
    def __init__(self, tokenizer: Any, model: Any, batch_tokens: int) -> None:
        self.tokenizer = tokenizer
        self.model = model
        self.budget = Budget(batch_tokens)
        self._answers = [self._spellings(word) for word in (prompt.YES, prompt.NO)]
        self._context = getattr(model.config, "max_position_embeddings", None) or 2**20
        self.shared_up_to = _plain_attention_reach(model)

    def encode(self, request: str) -> list[int]:
        if not self.tokenizer.chat_template:
            return list(self.tokenizer.encode(f"{request}\nAnswer:"))
        chat = [{"role": "user", "content": request}]
        text = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def rows(self, questions: Sequence[str]) -> list[Row]:
        """One row for the group, or one for each question where the model cannot share."""
        prompts = [self.encode(question) for question in questions]
        if max(map(len, prompts)) > self._context:
            raise ContextOverflowError
        columns = zip(*(ids[:-1] for ids in prompts), strict=False)
        shared = [column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns)]
        row = Row(shared, [ids[len(shared) :] for ids in prompts])
        return [row] if row.reach <= self.shared_up_to else row.separated()

    def answers(self, rows: Sequence[Row]) -> torch.Tensor:
        """The log-probabilities of yes and of no after each branch of each row."""
        if any(row.reach > self.shared_up_to for row in rows):  # it needs the model's own mask
            rows = [single for row in rows for single in row.separated()]
        inputs, ends = self._inputs(rows)
        # Only the answer positions reach the output layer. A hook leaves the model's own scaling
        # and capping of logits in place.
        head = self.model.get_output_embeddings()
        with (
            head.register_forward_pre_hook(lambda _, given: (given[0][ends][None],)),
            head.register_forward_hook(self._sharpen),
        ):
            logits = self.model(**inputs, use_cache=False).logits[0]
        scores = logits.float().log_softmax(dim=-1)
        return torch.stack([scores[:, ids].logsumexp(dim=-1) for ids in self._answers], dim=-1)

    @torch.inference_mode()
    def ask(self, groups: Sequence[Sequence[str]]) -> Logits:
        def log_odds(batch: list[Row]) -> Sequence[Logits]:
            yes, no = self.answers(batch).cpu().unbind(dim=-1)
            return [part.numpy() for part in (yes - no).split([len(r.branches) for r in batch])]

        rows = [row for group in groups for row in self.rows(group)]
        return np.concatenate(self.budget.run(rows, len, log_odds)).reshape(len(groups), -1)

    @torch.inference_mode()
    def write(self, request: str, tokens: int, **options: Any) -> str:
        ids = torch.tensor([self.encode(request)], device=self.model.device)
        written = self.model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=tokens,
            do_sample=False,
            **options,
        )
        return str(self.tokenizer.decode(written[0, ids.shape[1] :], skip_special_tokens=True))

    def _sharpen(self, head: Any, given: tuple[torch.Tensor], logits: torch.Tensor) -> torch.Tensor:
        """Redo the answers' logits in 32 bits: near 20, bfloat16 moves in steps of an eighth."""
        ids = [each for spellings in self._answers for each in spellings]
        bias = 0 if head.bias is None else head.bias[ids].float()
        sharp = logits.to(torch.float32, copy=True)
        sharp[..., ids] = given[0].float() @ head.weight[ids].float().T + bias
        return sharp

    def _inputs(self, rows: Sequence[Row]) -> tuple[dict[str, torch.Tensor], tuple[list[int], ...]]:
        """The model's inputs, padded on the right, and the place of each branch's last token."""
        ids, positions, segments = [], [], []
        ends: tuple[list[int], ...] = ([], [])
        for index, row in enumerate(rows):
            start = len(row.shared)
            tokens, places, parts = list(row.shared), list(range(start)), [0] * start
            for number, branch in enumerate(row.branches, start=1):
                tokens += branch
                places += range(start, start + len(branch))
                parts += [number] * len(branch)
                ends[0].append(index)
                ends[1].append(len(tokens) - 1)
            ids.append(tokens)
            positions.append(places)
            segments.append(parts)
        if all(len(row.branches) == 1 for row in rows):
            return {"input_ids": self._padded(ids)}, ends  # causal attention never sees the padding

        segment = self._padded(segments)
        visible = ((segment[:, None, :] == 0) | (segment[:, None, :] == segment[:, :, None])).tril()
        dtype = self.model.dtype
        mask = torch.where(visible, 0.0, torch.finfo(dtype).min).to(dtype)[:, None]
        inputs = {"input_ids": self._padded(ids), "position_ids": self._padded(positions)}
        return {**inputs, "attention_mask": mask}, ends

    def _padded(self, rows: list[list[int]]) -> torch.Tensor:
        padded = pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        return padded.to(self.model.device)

    def _spellings(self, word: str) -> list[int]:
        """The single tokens that spell an answer, in either case, with or without a space."""
        forms = [space + form for form in (word, word.lower()) for space in ("", " ")]
        encoded = [self.tokenizer.encode(form, add_special_tokens=False) for form in forms]
        # SentencePiece encodes every word with a space, though it also has tokens without one.
        bare = self.tokenizer.convert_tokens_to_ids([word, word.lower()])
        found = {ids[0] for ids in encoded if len(ids) == 1}.union(bare)
        found -= {None, self.tokenizer.unk_token_id}
        if not found:
            raise FirstlightError(f'the language model has no single token for "{word}"')
        return sorted(found)


class ContextOverflowError(Exception):
    """A window of the post is longer than the model's context."""


def _plain_attention_reach(model: Any) -> float:
    """Up to what length the model is ruled by its mask and positions alone. Zero if never."""
    config = model.config
    layers = set(getattr(config, "layer_types", None) or ())
    if (
        "position_ids" not in inspect.signature(model.forward).parameters
        or not layers <= {"full_attention", "sliding_attention"}
        or getattr(model, "_is_stateful", False)
        or getattr(config, "alibi", False)
        or config.model_type == "gpt_neo"  # it keeps a local mask of its own
    ):
        return 0
    return getattr(config, "sliding_window", None) or float("inf")

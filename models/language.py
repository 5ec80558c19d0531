"""Scores posts by asking a language model yes-or-no questions, wherever that model runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from firstlight.core.posts import CONDITIONS, PreparedPost
from firstlight.models import prompt
from firstlight.models.binary import Logits, highest
from firstlight.models.folder import Head
from firstlight.models.scorer import Manifest, Target

EXPLANATION_TOKENS = 96


class Respondent(Protocol):
    @property
    def manifest(self) -> Manifest: ...

    def ask(self, groups: Sequence[Sequence[str]]) -> Logits:
        """The log-odds of yes against no for each question. Those of a group begin alike."""

    def write(self, request: str, tokens: int) -> str: ...


@dataclass(frozen=True)
class LanguageModel:
    respondent: Respondent
    heads: Sequence[Head] = ()
    conditions: Sequence[str] = CONDITIONS
    prompt_version: int = prompt.VERSION

    @property
    def targets(self) -> list[Target]:
        return [Target(condition) for condition in self.conditions]

    @property
    def manifest(self) -> Manifest:
        return {**self.respondent.manifest, "prompt": self.prompt_version}

    def logits(self, posts: Sequence[PreparedPost]) -> Logits:
        owned = [(i, window) for i, post in enumerate(posts) for window in prompt.windows(post)]
        logits = self._ask([window for _, window in owned], self.conditions)
        return highest([owner for owner, _ in owned], logits, len(posts))

    def explain(self, post: PreparedPost, conditions: Sequence[str]) -> str:
        """A few sentences on the window of the post that is the most worrying."""
        windows = prompt.windows(post)
        worst = int(np.argmax(self._ask(windows, conditions).max(axis=1))) if windows[1:] else 0
        request = prompt.request_explanation(windows[worst], conditions)
        return self.respondent.write(request, EXPLANATION_TOKENS).strip()

    def _ask(self, windows: Sequence[str], conditions: Sequence[str]) -> Logits:
        version = self.prompt_version
        return self.respondent.ask(
            [[prompt.question(w, c, version) for c in conditions] for w in windows]
        )

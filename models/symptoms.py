"""Zero-shot symptom tags for flagged posts, from an entailment model. Nobody has validated them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from firstlight.core.posts import PreparedPost
from firstlight.models.catalogue import ENTAILMENT
from firstlight.models.scorer import Manifest, NoResult, Result, Scorer, Scores, Target

_PHQ_9 = {
    "lack_of_interest": "I have lost interest in things.",
    "feeling_down": "I feel sad or hopeless.",
    "sleeping_disorder": "I have trouble sleeping.",
    "lack_of_energy": "I am tired.",
    "eating_disorder": "I eat too little or too much.",
    "low_self_esteem": "I feel worthless.",
    "concentration_problem": "I cannot concentrate.",
    "self_harm": "I think of dying or of hurting myself.",
}
_GAD_7 = {
    "nervousness": "I feel nervous.",
    "lack_of_worry_control": "I cannot stop worrying.",
    "excessive_worry": "I worry about many things.",
    "difficulty_relaxing": "I cannot relax.",
    "restlessness": "I cannot sit still.",
    "irritability": "I get annoyed easily.",
    "impending_doom": "I fear that something awful will happen.",
}
_ASKED = {"depression": _PHQ_9, "suicide_risk": _PHQ_9, "anxiety": _GAD_7}
TAGS = Target("unvalidated_symptoms", "class", (*_PHQ_9, *_GAD_7), experimental=True)
_TOKENS = 256


@dataclass(frozen=True)
class Tagged:
    """Each probability stands alone, so they need not add up. The label is the likeliest."""

    scorer: Scorer
    mirror: Path | None

    @property
    def targets(self) -> list[Target]:
        return [*self.scorer.targets, TAGS]

    @property
    def calibrated(self) -> bool:
        return self.scorer.calibrated

    @property
    def manifest(self) -> Manifest:
        return {**self.scorer.manifest, "tags": {**ENTAILMENT.model_dump(), **_PHQ_9, **_GAD_7}}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from firstlight.models.loading import naming, pretrained
        from firstlight.models.quiet import transformers

        with naming(folder := ENTAILMENT.fetch(self.mirror)):
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder, split_special_tokens=True
            )
            model = pretrained(transformers.AutoModelForSequenceClassification, folder)
            return tokenizer, model.requires_grad_(False)

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        return [
            scores
            if isinstance(scores, NoResult)
            else {**scores, TAGS.name: self._tag(post, scores)}
            for post, scores in zip(posts, self.scorer.score(posts), strict=True)
        ]

    def _tag(self, post: PreparedPost, scores: Scores) -> Result | NoResult:
        flagged = [name for name in _ASKED if getattr(scores.get(name), "flagged", False)]
        asked = {tag: claim for name in flagged for tag, claim in _ASKED[name].items()}
        if not asked:
            return NoResult("not flagged")
        tokenizer, model = self._loaded
        pairs = [post.all_words[: 8 * _TOKENS]] * len(asked), list(asked.values())
        options = {"truncation": "only_first", "max_length": _TOKENS, "padding": True}
        logits = model(**tokenizer(*pairs, return_tensors="pt", **options)).logits
        entailed = logits.softmax(dim=1)[:, model.config.label2id["entailment"]].tolist()
        chances = {tag: round(chance, 4) for tag, chance in zip(asked, entailed, strict=True)}
        likeliest = max(chances, key=chances.__getitem__)
        if chances[likeliest] < 0.5:
            return NoResult("no symptom stands out")
        return Result(chances[likeliest], label=likeliest, probabilities=chances)

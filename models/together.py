"""Two scorers as one, so that no condition goes unscreened and no model takes an alert away."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import PreparedPost
from firstlight.models.scorer import (
    BaseRates,
    Manifest,
    NoResult,
    Result,
    Scorer,
    Scores,
    Target,
    gravest,
    lane_of,
)


@dataclass(frozen=True)
class Together:
    """Where both have a target of one name, `own` answers it. The graver lane stands."""

    own: Scorer
    base: Scorer

    @property
    def targets(self) -> list[Target]:
        taken = {target.name for target in self.own.targets}
        return [*(t for t in self.base.targets if t.name not in taken), *self.own.targets]

    @property
    def calibrated(self) -> bool:
        return self.own.calibrated and self.base.calibrated

    @property
    def base_rates(self) -> BaseRates:
        taken = {target.name for target in self.own.targets if self.own.calibrated}
        left = {name: rates for name, rates in self.base.base_rates.items() if name not in taken}
        return {**self.own.base_rates, **left}

    @property
    def manifest(self) -> Manifest:
        return {"own": dict(self.own.manifest), "base": dict(self.base.manifest)}

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        bases = self.base.score(posts)
        return [
            base
            if isinstance(own, NoResult) and isinstance(base, NoResult)
            else self._both(own, base)
            for own, base in zip(self._own_scores(posts, bases), bases, strict=True)
        ]

    def _own_scores(
        self, posts: Sequence[PreparedPost], bases: Sequence[Scores | NoResult]
    ) -> list[Scores | NoResult]:
        """A language model may refuse the gravest posts. The base's answer then stands."""
        try:
            return self.own.score(posts)
        except FirstlightError:
            raise
        except Exception as error:
            if not any(map(lane_of, bases)):
                raise
            if len(posts) == 1:
                return [NoResult(f"scoring raised {type(error).__name__}")]
        return [
            self._own_scores([post], [base])[0] for post, base in zip(posts, bases, strict=True)
        ]

    def _both(self, own: Scores | NoResult, base: Scores | NoResult) -> Scores:
        scores = _answers(base, self.base)
        for name, result in _answers(own, self.own).items():
            match result, scores.get(name):
                case Result(), Result() as other:
                    scores[name] = replace(
                        result,
                        lane=gravest([result.lane, other.lane]),
                        evidence=(*dict.fromkeys(other.evidence + result.evidence),),
                        counted=other.counted if result.counted is None else result.counted,
                    )
                case Result(lane="prompt"), NoResult() if name == "suicide_risk":
                    # No model here can say whether it states intent, so it is taken to.
                    scores[name] = replace(result, lane="urgent")
                case NoResult(), Result():
                    pass
                case _:
                    scores[name] = result
        return scores


def _answers(scores: Scores | NoResult, scorer: Scorer) -> dict[str, Result | NoResult]:
    if isinstance(scores, NoResult):
        return dict.fromkeys((target.name for target in scorer.targets), scores)
    calibrated = scorer.calibrated
    return {
        name: replace(each, counted=each.flagged)
        if calibrated and isinstance(each, Result)
        else each
        for name, each in scores.items()
    }

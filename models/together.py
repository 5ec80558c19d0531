"""A study's own model beside the profile's, so that no condition silently goes unscreened."""

from collections.abc import Sequence
from dataclasses import dataclass

from firstlight.core.posts import PreparedPost
from firstlight.models.scorer import Manifest, NoResult, Scorer, Scores, Target


@dataclass(frozen=True)
class Together:
    """Where both have a target of one name, the study's own answers it."""

    own: Scorer
    base: Scorer

    @property
    def _left(self) -> list[Target]:
        taken = {target.name for target in self.own.targets}
        return [target for target in self.base.targets if target.name not in taken]

    @property
    def replaced(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.base.targets if target not in self._left)

    @property
    def targets(self) -> list[Target]:
        return [*self._left, *self.own.targets]

    @property
    def calibrated(self) -> bool:
        return self.own.calibrated and self.base.calibrated

    @property
    def manifest(self) -> Manifest:
        return {"own": dict(self.own.manifest), "base": dict(self.base.manifest)}

    def score(self, posts: Sequence[PreparedPost]) -> list[Scores | NoResult]:
        return [
            base
            if isinstance(own, NoResult) and isinstance(base, NoResult)
            else {**_part(base, self._left), **_part(own, self.own.targets)}
            for own, base in zip(self.own.score(posts), self.base.score(posts), strict=True)
        ]


def _part(scores: Scores | NoResult, targets: Sequence[Target]) -> Scores:
    return {t.name: scores if isinstance(scores, NoResult) else scores[t.name] for t in targets}

"""A vote among models of the same targets: the mean of their calibrated probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from firstlight.core.posts import PreparedPost
from firstlight.models.binary import Evidence, Logits, Pointing
from firstlight.models.folder import Head
from firstlight.models.scorer import Manifest, Target


@dataclass(frozen=True)
class Vote:
    members: Sequence[Pointing]
    heads: Sequence[Head]

    @property
    def targets(self) -> Sequence[Target]:
        return self.members[0].targets

    @property
    def manifest(self) -> Manifest:
        return {
            "vote": [
                {**member.manifest, "heads": [head.model_dump() for head in member.heads]}
                for member in self.members
            ]
        }

    def logits(self, posts: Sequence[PreparedPost]) -> Logits:
        return self.weigh(posts)[0]

    def weigh(self, posts: Sequence[PreparedPost]) -> tuple[Logits, Evidence]:
        """The evidence is that of the member who is surest."""
        found = [member.weigh(posts) for member in self.members]
        chances = np.array(
            [
                [[h.probability(x) for h, x in zip(member.heads, row, strict=True)] for row in rows]
                for member, (rows, _) in zip(self.members, found, strict=True)
            ]
        )
        mean, surest = chances.mean(axis=0).clip(1e-6, 1 - 1e-6), chances.argmax(axis=0)
        logits = np.log(mean / (1 - mean)).astype(np.float32)
        return logits, lambda post, output: found[surest[post, output]][1](post, output)

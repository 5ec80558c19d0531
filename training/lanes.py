"""Sets the screener's lanes on validation passages."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from firstlight.models.binary import Logits
from firstlight.models.folder import Head, LaneRule
from firstlight.models.scorer import Lane
from firstlight.training.calibration import with_rates
from firstlight.training.corpus import Labelled
from firstlight.training.rubric import HEADS, LEVEL

# For each lane and target: the outputs that decide, and the share of the first one's positives that
# must be caught. Asking for suicide risk beside intent halves the false pages at the same recall.
_RULES: tuple[tuple[Lane, str, tuple[str, ...], float], ...] = (
    ("prompt", "suicide_risk", ("suicide_risk",), 0.95),
    ("urgent", "suicide_risk", (LEVEL.outputs[-1], "suicide_risk"), 0.93),
    ("prompt", "self_harm", ("self_harm",), 0.85),
    ("prompt", "abuse", ("abuse",), 0.5),
)


def fit_lanes(
    heads: Sequence[Head], logits: Logits, rows: Sequence[Labelled]
) -> tuple[list[Head], list[LaneRule]]:
    """The rules, and the heads with their thresholds moved to flag just what is prompt."""
    by_name, rules = {head.name: head for head in heads}, []
    for lane, target, outputs, recall in _RULES:
        known = [index for index, row in enumerate(rows) if outputs[0] in row.labels]
        labels = np.array([rows[index].labels[outputs[0]] for index in known], int)
        found = logits[known][:, [*map(HEADS.index, outputs)]]
        chances = [LaneRule.chance(each) for each in found[labels == 1].tolist()]
        threshold = float(f"{np.quantile(chances, 1 - recall):.4g}")
        rules.append(LaneRule(lane=lane, target=target, outputs=outputs, threshold=threshold))
        if outputs == (target,):
            head = by_name[target]
            head = head.model_copy(update={"threshold": head.probability(logit(threshold))})
            by_name[target] = with_rates(head, found[:, 0].tolist(), labels.tolist(), None)
    return list(by_name.values()), rules

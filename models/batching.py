"""Batches by a budget, which is halved for good whenever memory runs out."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass
class Budget:
    """`limit` bounds a batch's padded size: its number of items times the largest of them."""

    limit: int

    def run(
        self,
        items: Sequence[Item],
        size: Callable[[Item], int],
        work: Callable[[list[Item]], Sequence[Answer]],
    ) -> list[Answer]:
        """Work through the items, largest first, and give the answers in the items' order."""
        order = sorted(range(len(items)), key=lambda index: -size(items[index]))
        answers: dict[int, Answer] = {}
        while len(answers) < len(items):
            start = len(answers)
            largest = size(items[order[start]])
            batch = order[start : start + max(1, self.limit // largest)]
            try:
                answers.update(zip(batch, work([items[index] for index in batch]), strict=True))
                continue
            except (RuntimeError, MemoryError) as error:
                if len(batch) == 1 or not _out_of_memory(error):
                    raise
            # Only out here has the traceback let go of the batch's tensors.
            gc.collect()
            self.limit = len(batch) // 2 * largest
        return [answers[index] for index in range(len(items))]


def _out_of_memory(error: Exception) -> bool:
    message = str(error)
    return isinstance(error, MemoryError) or "out of memory" in message or "allocate" in message

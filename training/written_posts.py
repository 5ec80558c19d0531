"""Model-written training posts: slang, jokes, denials, recoveries, look-alikes and quiet risk."""

from importlib.resources import files

from firstlight.training import rubric
from firstlight.training.corpus import Labelled


def load() -> list[Labelled]:
    lines = (files("firstlight.training") / "written/posts.txt").read_text("utf-8").splitlines()
    pairs = (line.split(" | ", 1) for line in lines if line and not line.startswith("#"))
    return [Labelled(text, rubric.parse(label)) for label, text in pairs]

"""Model-written training posts: jokes, denials, other people's trouble, and risk said quietly."""

import random
import re
import tomllib
from importlib.resources import files

from firstlight.training.corpus import Labelled, spelled_out

_WRITTEN = tomllib.loads(
    (files("firstlight.training") / "written/contrasts.toml").read_text("utf-8")
)
_CHOICE = re.compile(r"\{([^{}]*)\}")


def draw(count: int, rng: random.Random) -> list[Labelled]:
    def choose(choice: re.Match[str]) -> str:
        return str(rng.choice(_WRITTEN["slots"].get(choice[1]) or choice[1].split("|")))

    kinds = rng.choices(_WRITTEN["kinds"], [kind["share"] for kind in _WRITTEN["kinds"]], k=count)
    return [
        Labelled(
            _CHOICE.sub(choose, rng.choice(kind["lines"])).strip(), spelled_out(kind["labels"])
        )
        for kind in kinds
    ]

"""Reads the words in an image with the PP-OCR models that RapidOCR ships."""

from functools import cached_property
from importlib.metadata import version
from typing import Any

from PIL import Image

from firstlight.models.scorer import Manifest

_OPTIONS = {
    "Global.use_cls": False,  # images arrive upright
    "Global.max_side_len": 16_000,  # and already scaled
    "Det.limit_side_len": 320,
}


class WordReader:
    @property
    def manifest(self) -> Manifest:
        return {"rapidocr": version("rapidocr"), **_OPTIONS}

    @cached_property
    def _engine(self) -> Any:
        from rapidocr import RapidOCR

        return RapidOCR(params={**_OPTIONS, "Global.log_level": "critical"})

    def read(self, image: Image.Image) -> str:
        return "\n".join(self._engine(image).txts or ())

"""Names the expression of the one clear face in a picture. Nothing of the face is kept."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from firstlight.core.errors import require_extra
from firstlight.models.blending import blend
from firstlight.models.folder import FacesSpec, ModelFolder
from firstlight.models.scorer import Manifest

_RULES = {"searched_at": 480, "smallest": 48, "darkest": 45, "surest": 0.5}


class FaceReader:
    def __init__(self, folder: ModelFolder[FacesSpec], mirror: Path | None) -> None:
        require_extra("faces", "skimage")
        self._folder, self._mirror = folder, mirror

    @property
    def manifest(self) -> Manifest:
        return {**self._folder.manifest, **_RULES}

    @cached_property
    def _detector(self) -> Any:
        from skimage.data import lbp_frontal_face_cascade_filename
        from skimage.feature import Cascade

        return Cascade(lbp_frontal_face_cascade_filename())

    @cached_property
    def _members(self) -> Mapping[str, Any]:
        from firstlight.models.face_network import load_members

        return load_members(self._folder, self._mirror)

    def find(self, image: Image.Image) -> Image.Image | None:
        """The face, in grey. None if there are several, or it is tiny or dark."""
        grey = image.convert("L")
        scale = max(max(grey.size) / _RULES["searched_at"], 1)
        small = grey.resize((max(int(grey.width / scale), 1), max(int(grey.height / scale), 1)))
        if min(small.size) < 24:
            return None
        found = self._detector.detect_multi_scale(
            np.asarray(small), 1.1, 1, (24, 24), (min(small.size),) * 2, min_neighbor_number=8
        )
        if len(found) != 1:
            return None
        left, top, side = (found[0][edge] * scale for edge in ("c", "r", "width"))
        face = grey.crop((left, top, left + side, top + side))
        return (
            face
            if side >= _RULES["smallest"] and np.asarray(face).mean() >= _RULES["darkest"]
            else None
        )

    def read(self, image: Image.Image) -> str | None:
        """None also where the ensemble is unsure."""
        if not (face := self.find(image)):
            return None

        from firstlight.models.face_network import SIDE

        spec, pixels = self._folder.spec, np.array(face.resize((SIDE, SIDE)))[None]
        opinions = [self._members[name].chances(pixels) for name in spec.weights]
        [chances] = blend(opinions, list(spec.weights.values()))
        return (
            spec.targets[0].labels[chances.argmax()] if chances.max() >= _RULES["surest"] else None
        )

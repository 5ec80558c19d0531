"""Turns whatever a phone or browser saved into one upright, small JPEG with no metadata."""

import io
import warnings

import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from firstlight.core.errors import BadInputError

pi_heif.register_heif_opener()

MAX_FILE_BYTES = 64 * 2**20
MAX_PIXELS = 120_000_000
# A budget of pixels and not a longest side, so that the words of a tall screenshot stay readable.
KEPT_PIXELS = 1_500_000
_LONGEST_SIDE = 16_000
# Pillow reads other formats too, some of them by running an outside program.
_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "HEIF", "AVIF", "BMP", "TIFF"]


def normalize(data: bytes) -> bytes:
    """Decode by content, whatever the file is called. An animation gives its first frame."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = _flattened(_scaled(Image.open(io.BytesIO(data), formats=_FORMATS)))
    except BadInputError:
        raise
    except UnidentifiedImageError:
        raise BadInputError(f"is not an image of a known kind ({', '.join(_FORMATS)})") from None
    except Image.DecompressionBombError:
        raise _too_large() from None
    except Exception as error:  # each decoder has its own way to report a damaged file
        raise BadInputError(f"is damaged or cut short ({type(error).__name__})") from None
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=88)
    return saved.getvalue()


def decode(normalized: bytes) -> Image.Image:
    return Image.open(io.BytesIO(normalized), formats=["JPEG"]).convert("RGB")


def thumbnail(normalized: bytes) -> bytes:
    image, saved = Image.open(io.BytesIO(normalized), formats=["JPEG"]), io.BytesIO()
    image.thumbnail((240, 240))
    image.save(saved, "JPEG")
    return saved.getvalue()


def _too_large() -> BadInputError:
    return BadInputError(f"has more than {MAX_PIXELS // 10**6} million pixels")


def _scaled(image: Image.Image) -> Image.Image:
    pixels = image.width * image.height
    if pixels > MAX_PIXELS:
        raise _too_large()
    if image.mode.startswith("I"):  # 16-bit grey would be clipped to white, not scaled
        image = image.convert("I").point(lambda value: value / 256).convert("L")
    elif image.mode in ("1", "P"):  # Pillow scales these without smoothing
        image = image.convert("RGBA")
    scale = min((KEPT_PIXELS / pixels) ** 0.5, _LONGEST_SIDE / max(image.size))
    image.thumbnail((max(1, image.width * scale), max(1, image.height * scale)))
    return ImageOps.exif_transpose(image)


def _flattened(image: Image.Image) -> Image.Image:
    """Only the pixels, on a new canvas. Mid-grey shows both white and black overlaid words."""
    canvas = Image.new("RGB", image.size, "grey")
    opaque = image.convert("RGBA")
    canvas.paste(opaque, mask=opaque)
    return canvas

import io
import os

import numpy as np
import pytest
from PIL import ExifTags, Image
from study import picture

from firstlight.core import images, messages
from firstlight.core.errors import BadInputError
from firstlight.core.media import attach, under


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def reopened(data):
    return Image.open(io.BytesIO(images.normalize(data)))


def test_a_photo_is_turned_upright_and_loses_its_metadata():
    photo = Image.new("RGB", (80, 40), "white")
    photo.paste("black", (0, 0, 20, 40))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET"
    original = saved(photo, "JPEG", exif=exif, comment="SECRET", xmp=b"SECRET")

    upright = reopened(original)
    assert upright.size == (40, 80)
    assert max(upright.getpixel((20, 5))) < 30
    assert original.count(b"SECRET") == 3
    assert b"SECRET" not in images.normalize(original)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", "WEBP"), ("RGB", "AVIF"), ("P", "GIF"), ("CMYK", "JPEG"), ("LA", "PNG")],
)
def test_common_formats_keep_their_brightness(mode, kind):
    image = Image.new("RGB", (64, 64), (51, 51, 51)).convert(mode)
    assert np.asarray(reopened(saved(image, kind))).mean() == pytest.approx(51, abs=4)


def test_sixteen_bit_grey_is_scaled_not_clipped():
    image = Image.fromarray(np.full((32, 32), 51 * 256, np.uint16))
    assert np.asarray(reopened(saved(image, "PNG"))).mean() == pytest.approx(51, abs=2)


def test_a_large_image_shrinks_but_a_tall_screenshot_stays_readable():
    width, height = reopened(picture(size=(4000, 3000))).size
    assert width * height <= images.KEPT_PIXELS
    assert reopened(picture(size=(1000, 6000))).width >= 499


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "is not an image"),
        (picture("words", kind="JPEG")[:900], "is damaged or cut short"),
        (saved(Image.new("1", (12_000, 12_000)), "PNG"), "has more than 120 million pixels"),
    ],
    ids=["empty", "postscript", "truncated", "huge"],
)
def test_an_unusable_image_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadInputError, match=cause):
        images.normalize(data)


def test_media_must_be_files_under_the_folder(tmp_path):
    folder = tmp_path / "export"
    folder.mkdir()
    for path in (tmp_path / "outside.png", folder / "really-a-png.jpg"):
        path.write_bytes(picture())
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    os.mkfifo(folder / "pipe.png")
    paths = ["../outside.png", str(tmp_path / "outside.png"), "link.png", "pipe.png", "gone.png"]

    found = attach(under(folder), [*paths, "really-a-png.jpg"], "line 1")
    assert len(found.images) == 1
    assert [problem.place for problem in found.problems] == [
        f"line 1, image {number}" for number in range(1, 6)
    ]


def test_images_past_the_size_of_a_message_are_set_aside(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (1200, 1200, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.bmp")
    found = attach(under(tmp_path), ["noise.bmp"] * 8, "line 1")
    assert 6 * 2**20 < sum(map(len, found.images)) < messages.MAX_BYTES
    assert "does not fit" in found.problems[-1].cause


def test_every_picture_of_the_public_set_decodes(public_data):
    files = [path for path in (public_data / "images").rglob("*") if path.is_file()]
    pictures = [path for path in files if not path.name.startswith(("LICENSE", "README"))]
    pictures.remove(headers_only := public_data / "images" / "pillow" / "ultrahdr.jpg")
    with pytest.raises(BadInputError, match="cut short"):  # it ends where its pixels would begin
        images.normalize(headers_only.read_bytes())
    assert len(pictures) > 40
    for path in pictures:
        image = reopened(path.read_bytes())
        assert not image.getexif(), path
        assert np.asarray(image).std() > 5, path
        if path.name.startswith(("Portrait", "Landscape")):
            assert (image.height > image.width) == path.name.startswith("Portrait"), path

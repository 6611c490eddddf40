"""Images are read as a person sees them."""

import io

import numpy as np
import pytest
from PIL import Image

from pipeline import limits
from pipeline.data.decoding import UnreadableImageError, decode
from pipeline.preprocessing import Preprocessing
from tests.support import encoded, noise

COLOUR = Preprocessing(size=32, channels=3, invert=False)
# White paper with a grey corner, so that any turn or flip shows.
LEVELS = np.pad(np.full((16, 16), 102, np.uint8), (0, 16), constant_values=255)
GREY = Image.fromarray(LEVELS)


def rotated_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(GREY.rotate(90), "JPEG", exif=exif, quality=100)


def on_clear_black(mode):
    ink = Image.fromarray(np.where(LEVELS == 255, 0, LEVELS).astype(np.uint8))
    if mode == "P":
        return encoded(ink.convert("P"), transparency=0)
    return encoded(Image.merge("LA", (ink, ink.point(lambda v: 255 * (v > 0)))).convert(mode))


FILES = {
    "grey": encoded(GREY),
    "palette": encoded(GREY.convert("P")),
    "cmyk": encoded(GREY.convert("CMYK"), "JPEG", quality=100),
    "16-bit png": encoded(Image.fromarray(LEVELS.astype(np.uint16) * 257)),
    "16-bit tiff": encoded(Image.fromarray((LEVELS.astype("u2") * 257).astype(">u2")), "TIFF"),
    "float tiff": encoded(Image.fromarray(LEVELS / np.float32(255)), "TIFF"),
    "webp": encoded(GREY, "WEBP", lossless=True),
    "bmp": encoded(GREY, "BMP"),
    "exif": rotated_by_exif(),
    **{f"transparent {mode}": on_clear_black(mode) for mode in ("RGBA", "LA", "P")},
}


@pytest.mark.parametrize("kind", FILES)
def test_every_kind_gives_the_same_pixels(kind):
    pixels = decode(io.BytesIO(FILES[kind]), COLOUR)
    assert np.abs(pixels.astype(int) - LEVELS[..., None]).max() <= 2


def test_ink_is_light_on_black_when_inverted():
    ink = Preprocessing(size=16, channels=1, invert=True)
    pixels = decode(io.BytesIO(encoded(GREY.resize((200, 70)))), ink)
    assert (pixels.shape, pixels[0, 0, 0], pixels[-1, -1, 0]) == ((16, 16, 1), 153, 0)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>", "PNG/JPEG"),
        (encoded(noise(0, 64))[:3000], "damaged"),
        (encoded(noise(0, 64), "JPEG")[:1500], "damaged"),
        (encoded(noise(0, 101)), "limit"),
    ],
    ids=["empty", "html", "short png", "short jpeg", "too large"],
)
def test_an_unreadable_file_gives_its_reason(content, reason, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 10_000)
    with pytest.raises(UnreadableImageError, match=reason):
        decode(io.BytesIO(content), COLOUR)

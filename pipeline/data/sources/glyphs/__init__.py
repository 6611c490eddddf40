"""An offline data set for the demo and the tests: characters drawn in matplotlib's own fonts."""

import io
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pipeline.data.sources.source import Copy, ImageFile, Source

# One character of each look (C but not c, A but not Alpha), so no split can part look-alikes.
CHARACTERS = (
    "ABCDEGHIJKLMNOPQRSTUVWXYZabdefghmnqrty23456789"
    "ΔΞΣΦΨΩαδζλμξσω"
    "БЖЦЧШЪЫЭЮЯЉЊЋ"
    "&@#%?$§¶£¥€±÷æÆß©=+<>{}*~√∞≈≠∫←↑→↓†‡¤«»¿½"
)
FONTS = (
    *(f"DejaVuSans{style}" for style in ("", "-Bold", "-Oblique", "-BoldOblique")),
    *(f"DejaVuSansMono{style}" for style in ("", "-Bold", "-Oblique", "-BoldOblique")),
    *(f"DejaVuSerif{style}" for style in ("", "-Bold", "-Italic", "-BoldItalic")),
    "STIXGeneral",
    "STIXGeneralBol",
)
_POSES = 2
_CANVAS = 64


def font_file(font: str) -> Path:
    import matplotlib  # slow to import, and every stage loads the table of sources

    return Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf")


def _name(character: str) -> str:
    return unicodedata.name(character).lower()


def _render() -> Iterator[ImageFile]:
    random = np.random.default_rng(0)
    for font_name in FONTS:
        font = ImageFont.truetype(font_file(font_name), 44, layout_engine=ImageFont.Layout.BASIC)
        for character in CHARACTERS:
            upright = draw(character, font)
            for pose in range(_POSES):
                angle, (right, down) = random.uniform(-15, 15), random.uniform(-4, 4, size=2)
                posed = upright.rotate(
                    angle, Image.Resampling.BICUBIC, translate=(right, down), fillcolor="white"
                )
                png = io.BytesIO()
                posed.save(png, "PNG", compress_level=1)
                yield ImageFile(_name(character), f"{font_name}_{pose}.png", png.getvalue())


def draw(character: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    """Black on white, with the ink centred."""
    left, top, right, bottom = font.getbbox(character)
    canvas = Image.new("L", (_CANVAS, _CANVAS), "white")
    corner = (_CANVAS - left - right) / 2, (_CANVAS - top - bottom) / 2
    ImageDraw.Draw(canvas).text(corner, character, fill="black", font=font)
    return canvas


GLYPHS = Source(
    title="Glyphs",
    class_sizes={_name(character): len(FONTS) * _POSES for character in CHARACTERS},
    read=lambda _: Copy("synthetic, rendered from matplotlib's fonts", _render()),
)

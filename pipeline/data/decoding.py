"""The one place where an image file becomes pixels."""

import warnings
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from pipeline import limits
from pipeline.preprocessing import Preprocessing

FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP")

# Pillow's warning starts below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImageError(Exception):
    """Its message is the reason alone; the caller knows the file's name."""


def decode(file: IO[bytes], preprocessing: Preprocessing) -> NDArray[np.uint8]:
    """The image as a person sees it, preprocessed: (size, size, channels)."""
    try:
        with Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            return preprocess(image, preprocessing)
    except Image.DecompressionBombError:
        raise UnreadableImageError(f"over the limit of {limits.IMAGE_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise UnreadableImageError(f"empty, or not one of {'/'.join(FORMATS)}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UnreadableImageError(f"damaged: {error}") from None


def preprocess(image: Image.Image, preprocessing: Preprocessing) -> NDArray[np.uint8]:
    size = preprocessing.size
    image = _on_white(_eight_bit(ImageOps.exif_transpose(image)))
    image = image.convert("L" if preprocessing.channels == 1 else "RGB")
    if preprocessing.backbone:
        from timm.data import create_transform  # slow to import

        # Its last two steps make a tensor and normalise it, which the network does.
        for step in create_transform(**preprocessing.backbone.data_config).transforms[:-2]:
            image = step(image)
    else:
        image = image.resize((size, size), Image.Resampling.LANCZOS)
    pixels = np.asarray(image)
    return (~pixels if preprocessing.invert else pixels).reshape(size, size, -1)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow clips deep greys at 255 instead of scaling them."""
    if not image.mode.startswith(("I", "F")):
        return image
    white = 1.0 if image.mode == "F" else 65535
    levels = np.asarray(image, dtype=np.float32) * (255 / white)
    return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))


def _on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))

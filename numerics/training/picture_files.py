"""Reading a picture file into the small square that the network learns."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from numerics.core.arrays import Array
from numerics.training.targets import SIDE

KINDS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")
MAX_BYTES = 20_000_000
MAX_SIDE = 20_000
# Sized by the memory that each kind takes to decode. MPO is the JPEG that many phones save.
MAX_MEGAPIXELS = {"JPEG": 25, "MPO": 25, "WEBP": 6, "PNG": 16, "GIF": 16, "BMP": 16}
LIMITS = (
    f"A JPEG may have {MAX_MEGAPIXELS['JPEG']} megapixels, a WebP {MAX_MEGAPIXELS['WEBP']} and the "
    f"others {MAX_MEGAPIXELS['PNG']}, with at most {MAX_SIDE:,} pixels along a side."
)

_BAND = 64  # rows that are converted at a time


def read_picture(data: bytes) -> Array:
    """The middle square of a picture, upright and on white, as uint8 [64, 64, colour].

    Of an animation it takes the first frame. The limits are checked before any pixel is decoded.
    """
    if not data:
        raise ValueError("This file is empty.")
    if len(data) > MAX_BYTES:
        raise ValueError(f"This file is larger than the limit of {MAX_BYTES / 1e6:g} MB.")
    with _explained():
        image = Image.open(io.BytesIO(data), formats=KINDS)
    most = MAX_MEGAPIXELS[str(image.format)] * 1e6
    if image.width * image.height > most or max(image.size) > MAX_SIDE:
        size = f"{image.width:,} × {image.height:,} pixels"
        raise ValueError(f"At {size}, this picture is too large. {LIMITS}")
    with _explained(), closing(image):
        image.draft(None, (4 * SIDE, 4 * SIDE))  # a JPEG can be decoded at a fraction of its size
        square = _middle_square(image)
        with suppress(SyntaxError, struct.error):  # damaged EXIF data is no reason to refuse
            turn = ExifTags.Base.Orientation
            square.getexif()[turn] = image.getexif().get(turn, 1)
            square = ImageOps.exif_transpose(square)
        return np.array(square)


def read_picture_file(path: Path) -> Array:
    return read_picture(path.read_bytes())


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ValueError("This is not a PNG, JPEG, WebP, GIF or BMP picture.") from None
    except Image.DecompressionBombError:
        raise ValueError("This picture has far too many pixels. Save a smaller copy.") from None
    except (OSError, SyntaxError, ValueError, struct.error):
        raise ValueError("This picture is damaged or cut short.") from None


def _middle_square(image: Image.Image) -> Image.Image:
    """Narrowed band by band, so that there is never a second full-size copy."""
    side = min(image.size)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    narrow = Image.new("RGB", (SIDE, side))
    for row in range(0, side, _BAND):
        band = image.crop((left, top + row, left + side, top + min(row + _BAND, side)))
        narrow.paste(_on_white(band).resize((SIDE, band.height)), (0, row))
    return narrow.resize((SIDE, SIDE))


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey at 255
        levels = np.asarray(image)
        clear = levels == image.info.get("transparency")
        image = Image.fromarray(np.where(clear, 255, levels >> 8).astype(np.uint8))
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")

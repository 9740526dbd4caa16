"""Arrays as images that can stand in an `img` tag."""

import io
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image

from numerics.core.arrays import Array
from ui.markup import data_uri


def indexed_png(pixels: Array, colours: Array, opacity: Sequence[int] = ()) -> str:
    """Each pixel is a row of `colours`, and a place in `opacity` if there is one."""
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.putpalette(colours.astype(np.uint8).tobytes())
    image.save(file, "PNG", compress_level=3, transparency=bytes(opacity) or None)
    return data_uri(file.getvalue())


def jpeg(picture: Array) -> str:
    """A third the size of a PNG, and at this quality it looks the same."""
    return _jpeg(picture.tobytes(), picture.shape)


@lru_cache(256)  # 20 kB each. The same few pictures come up at every step of a drag
def _jpeg(pixels: bytes, shape: tuple[int, ...]) -> str:
    picture, file = np.frombuffer(pixels, np.uint8).reshape(shape), io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=95, subsampling=0, optimize=True)
    return data_uri(file.getvalue(), "jpeg")

"""One tile of a tensor, and where it lies in row-major and in tiled memory."""

from functools import lru_cache, partial

from numerics.chips import tiles
from numerics.chips.sticks import StickLayout
from ui.lessons.tiled_layouts import pictures
from ui.number_text import byte_size, counted, percent
from ui.scene import Scene

BY_FORMULA = "**Simulated** with the layout rule of IBM's Spyre"

tiling_of = lru_cache(64)(tiles.tile_up)


def one_tile(layout: StickLayout, number: int) -> Scene:
    """Tiles are numbered from 1. A number past the last means the last."""
    tiling = tiling_of(layout)
    number = min(number, len(tiling.tiles))
    tile, price = tiling.tiles[number - 1], "No padding is needed."
    if layout.wasted_bytes:
        price = (
            f"Padding wastes **{byte_size(layout.wasted_bytes)}**, "
            f"{percent(layout.wasted_share)} of the tiled copy."
        )
    return Scene(
        pictures.three_views(tiling, number - 1),
        f"Tile {number}, of {len(tile.rows)} × {len(tile.columns)} elements, takes "
        f"**{counted(tile.host_loads, 'load')}** from row-major memory and "
        f"**{tile.device_loads}** from tiled memory. {price}",
        f"The tensor's tiles, and where tile {number} lies in row-major and in tiled memory",
        partial(pictures.tile_rows, tiling),
        f"{BY_FORMULA}. Memory reads like text; a load fetches one unbroken run.",
    )

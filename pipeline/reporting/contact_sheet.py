"""Thumbnails with their captions, on one sheet."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from numpy.typing import NDArray

from pipeline.reporting.canvas import panels

THUMBNAIL = 112  # pixels a side
_COLUMNS, _GAP, _CAPTION = 10, 8, 48


def draw_contact_sheet(
    thumbnails: Sequence[NDArray[np.uint8]], captions: Sequence[str], path: Path, note: str
) -> None:
    columns = min(_COLUMNS, len(thumbnails))
    rows, width, height = -(-len(thumbnails) // columns), THUMBNAIL + _GAP, THUMBNAIL + _CAPTION
    sheet = np.full((rows * height, columns * width, 3), 235, dtype=np.uint8)
    with panels(path, 1, (sheet.shape[1] / 110, sheet.shape[0] / 110), note) as (_, [ax]):
        for place, (thumbnail, caption) in enumerate(zip(thumbnails, captions, strict=True)):
            top, left = place // columns * height + _GAP // 2, place % columns * width + _GAP // 2
            sheet[top : top + THUMBNAIL, left : left + THUMBNAIL] = thumbnail
            lines = fill(caption, 22, max_lines=3, placeholder="…")
            ax.text(left, top + THUMBNAIL + 2, lines, fontsize=6.5, va="top")
        ax.imshow(sheet)
        ax.set_axis_off()

"""Small pictures of a video, as URLs that hold their own data."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from paracap.errors import VideoError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

JPEG_QUALITY = 75


def thumbnails(path: Path | None, times: Iterable[float], longest_side: int) -> dict[float, str]:
    """The frame at each time. Empty if the video can no longer be read: its text still deserves a page."""
    from paracap.video import open_video

    sorted_times = sorted(set(times))
    if path is None or not sorted_times:
        return {}
    try:
        video = open_video(path)
        scale = min(1.0, longest_side / max(video.width, video.height))
        size = (max(1, round(video.width * scale)), max(1, round(video.height * scale)))
        frames = video.decode(video.index_at(sorted_times), size=size)
        return {time: _jpeg_url(frame) for time, frame in zip(sorted_times, frames, strict=True)}
    except VideoError:
        return {}


def _jpeg_url(frame: "NDArray[np.uint8]") -> str:
    from PIL import Image

    jpeg = io.BytesIO()
    Image.fromarray(frame).save(jpeg, "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"

"""A photograph is read as a video of one frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from paracap.errors import first_line
from paracap.video.discovery import VIDEO_SUFFIXES
from paracap.video.faults import Fault, check_picture_size

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP")
_STREAM_SUFFIXES = {".mjpeg", ".mjpg"}  # they begin as a photograph does


@dataclass(frozen=True)
class Photograph:
    """A source of frames that holds no pixels, so that many can wait in a batch."""

    path: Path

    def frames(self, batches: Iterable[NDArray[np.intp]]) -> Iterator[av.VideoFrame]:
        for _ in chain.from_iterable(batches):
            if (picture := read_photograph(self.path)) is None:
                raise Fault("has changed since it was opened")
            yield av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")


def read_photograph(path: Path) -> Image.Image | None:
    """None for any other file, and for a picture under a video's name, which is a download gone wrong."""
    if path.suffix.lower() in VIDEO_SUFFIXES | _STREAM_SUFFIXES:
        return None
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.format == "WEBP" and getattr(image, "is_animated", False):
                raise Fault("is an animated WebP, which is not read")
            return as_shown(image)
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError as error:
        raise Fault(f"the picture is over the limit: {error}") from error


def as_shown(image: Image.Image) -> Image.Image:
    """Upright, in 8-bit RGB, and on white where it is transparent."""
    check_picture_size(*image.size)
    try:
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):  # Pillow would clip these
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("RGB")
    except (OSError, ValueError, SyntaxError) as error:
        raise Fault(f"is a damaged picture: {first_line(error)}") from error

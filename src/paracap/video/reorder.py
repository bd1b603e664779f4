"""B-frames in files that do not store the order of showing, such as AVI and bare streams.

There a packet's timestamp names only a slot. The decoder knows the order, so frames fill the slots
as they come out of it.
"""

import re
from collections.abc import Iterator
from itertools import chain

import av
import numpy as np

from paracap.video.scan import UNKNOWN, Scan

_MAX_REORDER = 16  # frames; the most that H.264 and HEVC allow
_MIN_STAMPED = 0.995
_PACKED_B_FRAMES = re.compile(rb"DivX\d+(b|Build)\d+p")  # how DivX and Xvid announce them


def is_order_unknown(scan: Scan) -> bool:
    """For older codecs FFmpeg works out the order, unless a packet holds two frames."""
    decoder = scan.stream.codec_context
    if decoder.name == "mpeg4":
        return bool(_PACKED_B_FRAMES.search(decoder.extradata or b""))
    if decoder.name not in {"h264", "hevc"} or not decoder.has_b_frames:
        return False
    pts = scan.packets["pts"][scan.packets["pts"] != UNKNOWN]
    # MPEG-PS stamps only some frames. In interlaced video, the unstamped packets are second fields.
    is_patchy = len(pts) < _MIN_STAMPED * len(scan.packets) and not scan.first_frame.interlaced_frame
    return is_patchy or bool((np.diff(pts) >= 0).all())


def fill_slots(
    decoded: Iterator[tuple[int, av.VideoFrame]], keyframe: int
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Renumber the frames decoded from a keyframe on, from their own packets to their slots."""
    # In an open GOP the packets right after the keyframe give no frame, but have the slots before it.
    head = []
    for number, frame in decoded:
        head.append((number, frame))
        if number == keyframe + 1 or len(head) > _MAX_REORDER + 1:
            break
    slot = min((number - 1 for number, _ in head if number > keyframe), default=keyframe)
    for number, frame in chain(head, decoded):
        slot = max(slot, number - _MAX_REORDER)  # lost frames must not add up to a drift
        yield slot, frame
        slot += 1

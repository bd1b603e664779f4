"""The order of showing for B-frames in files that do not store it, such as AVI and bare streams."""

from pathlib import Path

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from numpy.typing import NDArray

from paracap.video.container import open_container, read_packets
from paracap.video.scan import UNKNOWN, Scan


def recover_ranks(path: Path, scan: Scan) -> NDArray[np.int64] | None:
    """Each packet's place in the order of showing; None if the timestamps are the best guide."""
    decoder = scan.stream.codec_context
    pts = scan.packets["pts"][scan.packets["pts"] != UNKNOWN]
    if decoder.name not in {"h264", "hevc"} or not decoder.has_b_frames or (np.diff(pts) < 0).any():
        return None
    with open_container(path) as container:
        stream = container.streams[scan.stream.index]
        ranks = []
        try:
            sorter = BitStreamFilterContext("dts2pts", stream)
            for number, packet in enumerate(read_packets(container, stream)):
                packet.pts, packet.dts, packet.duration = None, number, 1
                ranks += [ranked.pts for ranked in sorter.filter(packet)]
            ranks += [ranked.pts for ranked in sorter.filter(None)]
        except av.FFmpegError:
            return None
    return np.array(ranks) if len(ranks) == len(scan.packets) and None not in ranks else None

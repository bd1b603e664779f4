"""How many bytes a file says that it has.

FFmpeg reads a cut-off file to its end without an error and does not pass this figure on. A stated
duration is no substitute, as whole files often state a wrong one.
"""

import os
from typing import BinaryIO
from uuid import UUID

from av.container import InputContainer

from paracap.video.container import format_of

_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_MOV_ESSENTIAL_BOXES = {b"mdat", b"moof", b"moov"}


def stated_size(container: InputContainer, file: BinaryIO) -> int:
    """0 for a file that does not say, as when it was written to a pipe."""
    match format_of(container):
        case "mov":
            return _mov_size(file)
        case "matroska":
            return _matroska_size(file)
        case "avi":
            return _avi_size(file)
        case "asf":
            return _asf_size(file)
        case "flv":
            size = container.metadata.get("filesize", "")
            return int(size) if size.isdecimal() else 0
    return 0


def _mov_size(file: BinaryIO) -> int:
    """The end of the last box that matters; phones append data that are not boxes."""
    start = end = 0
    while start < os.fstat(file.fileno()).st_size:
        header = _read(file, start, 16)
        length = int.from_bytes(header[:4], "big")
        if length == 1:
            length = int.from_bytes(header[8:], "big")
        if length < 8:
            break
        start += length
        if header[4:8] in _MOV_ESSENTIAL_BOXES:
            end = start
    return end


def _matroska_size(file: BinaryIO) -> int:
    head = _read(file, 0, 1024)
    before, found, rest = head.partition(_MATROSKA_SEGMENT)
    if not rest:
        return 0
    width = 9 - rest[0].bit_length()  # the first set bit marks the width of the number
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(rest[:width], "big") & unknown
    return 0 if length == unknown else len(before + found) + width + length


def _avi_size(file: BinaryIO) -> int:
    """Files over a gigabyte are several RIFF chunks."""
    end = 0
    while (header := _read(file, end, 8)).startswith(b"RIFF"):
        length = int.from_bytes(header[4:], "little")
        if length == 2**32 - 1:
            return 0
        end += 8 + length + length % 2
    return end


def _asf_size(file: BinaryIO) -> int:
    properties = _read(file, 0, 2**16).partition(_ASF_FILE_PROPERTIES)[2]
    is_broadcast = int.from_bytes(properties[72:76], "little") & 1
    return 0 if is_broadcast else int.from_bytes(properties[24:32], "little")


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)

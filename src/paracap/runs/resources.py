"""Keeping a long run light on the machine."""

import ctypes
import os
import sys


def share_cores() -> None:
    """For a whole process, before torch is imported: its idle threads would spin while frames are decoded."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def return_free_memory() -> None:
    """glibc keeps the gaps that batches of many sizes leave, and so would grow by a few hundred megabytes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

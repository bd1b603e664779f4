"""The errors that users can cause and mend. Anything else that is raised is a bug."""


class ParacapError(Exception):
    """Bad input. The message is short, and names the file and the cause."""


class VideoError(ParacapError):
    """One video cannot be described; the rest of a batch can go on."""

"""Annotations in, captions out."""

from paracap.formats.events import UNNAMED, Annotation, Event, fit_event
from paracap.formats.ids import match_ids
from paracap.formats.readers import annotations_for, read_annotations, read_references, read_texts

__all__ = [
    "UNNAMED",
    "Annotation",
    "Event",
    "annotations_for",
    "fit_event",
    "match_ids",
    "read_annotations",
    "read_references",
    "read_texts",
]

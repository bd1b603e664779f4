"""The ActivityNet Captions submission format, with keys of our own that other scorers pass over."""

import json
from collections.abc import Sequence

from paracap.errors import ParacapError
from paracap.results import Paragraph, Sentence


def render_submission(paragraphs: Sequence[Paragraph]) -> str:
    results = {}
    for paragraph in paragraphs:
        if paragraph.video_id in results:
            raise ParacapError(f"two videos have the id {paragraph.video_id!r}")
        results[paragraph.video_id] = [_entry(sentence) for sentence in paragraph.sentences]
    submission = {
        "version": "VERSION 1.0",
        "results": results,
        "durations": {paragraph.video_id: paragraph.duration for paragraph in paragraphs},
        "external_data": {"used": True, "details": "Pretrained visual and text encoders."},
    }
    # The standard encoder, because it can escape the bytes of an undecodable file name.
    return json.dumps(submission, indent=2, allow_nan=False) + "\n"


def _entry(sentence: Sentence) -> dict[str, object]:
    entry: dict[str, object] = {
        "sentence": sentence.text,
        "timestamp": [sentence.start, sentence.end],
        "confidence": round(sentence.confidence, 4),
        "scene_words": sentence.scene_words,
    }
    if sentence.agents:
        entry["agents"] = [[round(edge, 4) for edge in box] for box in sentence.agents]
    return entry

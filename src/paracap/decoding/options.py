"""How sentences are searched for. The defaults are the papers': plain greedy decoding."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0)]


class DecodingOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    beams: Annotated[int, msgspec.Meta(ge=1, le=64)] = 1
    length_power: float = 1.0
    """Beams are ranked by their log-probability over their length to this power."""
    sentence_ngram: Count = 0
    """No run of this many words comes twice in a sentence; 0 is off."""
    paragraph_ngram: Count = 0
    """The same for a sentence together with the remembered ones; nor is the last sentence said again."""
    specificity: float = 0.0
    """Favour the words that match the picture by this much. Needs a grounded model."""
    same_scene: float = -1.0
    """An earlier event is remembered only if its pictures have at least this cosine to the present ones.
    Above 1, none is."""
    whole_sentences: bool = False
    """Cut a sentence that runs into the word limit back to where it could best have ended."""
    checking: float = 0.0
    """How much a language model's words gain or lose by their cosine to the frames."""
    novelty: float = 0.0
    """How much less likely a language model is to name a thing again in one scene, as a logarithm."""
    summary_style: str = ""
    """The style, of the training data's, for the sentence of a video that is one event."""
    never_say: tuple[str, ...] = ()
    """Words and phrases that are never written."""

    @property
    def forgets(self) -> bool:
        """Whether no earlier event is ever remembered."""
        return self.same_scene > 1

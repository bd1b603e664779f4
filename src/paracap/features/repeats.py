"""When one frame will do for the next snippet too, which saves a pass through the models."""

from paracap.features import pictures
from paracap.features.sampling import Snippet
from paracap.features.snippets import STILL

_SAME_COLOURS = 0.15  # more of them change in a dissolve, or at a cut that was missed


class Repeats:
    """Ask it about each snippet in turn. For `stride`, see `Needs`."""

    def __init__(self, stride: int | None) -> None:
        self._stride = stride
        self._last: Snippet | None = None
        self._shown: pictures.Sketch
        self._served, self._is_steady = 0, False

    def __call__(self, snippet: Snippet, sketch: pictures.Sketch) -> bool:
        last, self._last = self._last, snippet
        moves = snippet.motion >= STILL
        self._is_steady &= moves and not snippet.after_cut
        if last and last.picture == snippet.picture and self._will_do(sketch):
            self._served += 1
            return True
        self._shown, self._served = sketch, 1
        # Just after a rest, whatever comes may be only half in view.
        self._is_steady = moves and (not last or snippet.after_cut or last.motion >= STILL)
        return False

    def _will_do(self, sketch: pictures.Sketch) -> bool:
        if self._stride and self._is_steady:
            if self._served < self._stride and pictures.colour_change(self._shown, sketch) < _SAME_COLOURS:
                return True
            return pictures.looks_alike(self._shown, sketch)
        return pictures.looks_same(sketch, self._shown)

"""The `paracap` command: it parses, calls the library and prints. Heavy imports wait until a command runs."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable

from cyclopts import App, Parameter

from paracap.cli.caption import caption
from paracap.cli.evaluate import evaluate
from paracap.cli.export import export
from paracap.cli.features import extract, import_features
from paracap.cli.index import index
from paracap.cli.search import search
from paracap.cli.serve import serve
from paracap.cli.train import train
from paracap.errors import ParacapError

_EXAMPLES = """Examples:
    paracap caption holiday.mp4
    paracap caption videos/ --format html -o pages/
    paracap export captions.json --format srt -o subtitles/
    paracap index videos/ -o library/
    paracap search library/ "someone opens a fridge"
    paracap serve library/
    paracap extract videos/ -o store/
    paracap train captions.json --features store/ --from builtin -o model/
    paracap evaluate predictions.json references.json
"""

app = App(
    name="paracap",
    help="Turn a video into a timed, coherent paragraph.",
    help_format="plaintext",  # the commands' Markdown takes a tenth of a second to load
    help_epilogue=_EXAMPLES,
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: dict[str, Callable[..., object]] = {
    "caption": caption,
    "export": export,
    "index": index,
    "search": search,
    "serve": serve,
    "extract": extract,
    "import": import_features,
    "train": train,
    "evaluate": evaluate,
}
for place, (name, command) in enumerate(_COMMANDS.items()):
    app.command(command, name=name, sort_key=place, help_format="markdown", help_epilogue="")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # as the files are, whatever the locale
    # Importing torch makes a million objects that live to the end; walking over them is wasted time.
    gc.set_threshold(100_000)
    status: list[int] = []
    atexit.register(_leave, status)  # the first to be registered runs last
    status.append(run(sys.argv[1:]))
    sys.exit(*status)


def _leave(status: list[int]) -> None:
    """Once all threads and clean-ups have ended. Taking the models apart would cost most of a second."""
    if status and "torch" in sys.modules:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        os._exit(*status)


def run(arguments: list[str]) -> int:
    """The exit status."""
    try:
        status = app(arguments) or 0
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("Stopped. With -o, finished work is kept, and the same command carries on.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `paracap caption videos | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ParacapError, OSError) as error:
        from paracap.cli.terminal import tell

        tell(f"error: {error}", "red")
        return 1

"""`paracap index`."""

from pathlib import Path

from paracap.cli.options import Device, OutputPath, Ray, SpeechLanguage, SpeechModel, Workers, cluster_from
from paracap.errors import ParacapError


def index(
    *videos: Path,
    output: OutputPath,
    model: str | None = None,
    detail: float | None = None,
    speech: bool | None = None,
    speech_model: SpeechModel = None,
    language: SpeechLanguage = None,
    screen_text: bool | None = None,
    device: Device = None,
    ray: Ray = None,
    workers: Workers = None,
) -> int:
    """Describe videos into a library that can be searched. Run it again to add what is new or changed.

    A library remembers the model and the other options that it was last given.

    Examples:

        paracap index videos/ -o library/
        paracap index videos/ /media/disk/ -o library/ --speech --screen-text

    Parameters
    ----------
    videos
        Video files, and folders of them. They stay where they are.
    output
        The library's folder.
    model
        As for caption. Videos that another model has described are described again; corrections stay.
    detail
        Above 1 for more, shorter events; below 1 for fewer.
    speech
        Keep what is said, so that it can be found. Videos that are in already get it too.
    screen_text
        Likewise the titles, slides and signs that are shown.
    """
    from paracap.cli.terminal import reporting, status_after
    from paracap.library.library import open_library
    from paracap.runs.resources import share_cores

    share_cores()
    cluster = cluster_from(ray, workers)
    if not videos:
        raise ParacapError("name the videos or folders to index")
    with reporting() as progress:
        library = open_library(output, create=True, device=device)
        done = library.index(
            videos,
            model=model,
            detail=detail,
            speech=speech_model or speech,
            language=language,
            screen_text=screen_text,
            cluster=cluster,
            progress=progress,
        )
    print(done, flush=True)
    return status_after(
        done.failures, done.added + done.updated + done.moved + done.kept + len(done.failures)
    )

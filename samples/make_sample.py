"""Make sample.mp4 from scikit-image's pictures: uv run --with scikit-image samples/make_sample.py"""

from pathlib import Path

import av
from PIL import Image
from skimage import data

SIZE, RATE, SECONDS = (480, 360), 12, 5

with av.open(Path(__file__).with_name("sample.mp4"), "w", options={"movflags": "+faststart"}) as file:
    stream = file.add_stream("libx264", RATE, {"crf": "27", "preset": "slow"})
    stream.width, stream.height = SIZE
    for picture in map(Image.fromarray, [data.chelsea(), data.coffee(), data.rocket()]):
        for frame in range(RATE * SECONDS):
            height = picture.height * (1 - 0.1 * frame / (RATE * SECONDS))  # a slow zoom
            width = height * SIZE[0] / SIZE[1]
            left, top = (picture.width - width) / 2, (picture.height - height) / 2
            view = picture.resize(SIZE, Image.Resampling.LANCZOS, (left, top, left + width, top + height))
            file.mux(stream.encode(av.VideoFrame.from_image(view)))
    file.mux(stream.encode())

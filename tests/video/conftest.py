import warnings

import av
import numpy as np
import pytest

from dtcore.datasets import simulate


@pytest.fixture(autouse=True)
def whole_files_never_warn():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".* is damaged")
        yield


@pytest.fixture(scope="session")
def clip():
    frames = simulate("flame", 24, (48, 64), color=True, random_state=0)
    frames.flags.writeable = False
    return frames


@pytest.fixture
def numbered():
    """Flat frames whose value is their number."""
    return np.arange(60, dtype=np.uint8)[:, None, None] * np.ones((16, 16), np.uint8)


@pytest.fixture
def encode(tmp_path):
    """Writes frames with PyAV alone, so that reading is tested apart from `write_video`."""

    def write(
        name, frames, codec, pix_fmt="yuv420p", *, fps=30, times=None, prepare=None, **options
    ):
        with av.open(f"file:{tmp_path / name}", "w", container_options=options) as container:
            stream = container.add_stream(codec, fps)
            stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
            stream.codec_context.pix_fmt = pix_fmt
            if prepare:
                prepare(stream)
            for i, frame in enumerate(frames):
                picture = av.VideoFrame.from_ndarray(frame, "rgb24" if frame.ndim == 3 else "gray")
                picture.pts = i if times is None else times[i]
                container.mux(stream.encode(picture))
            container.mux(stream.encode())
        return tmp_path / name

    return write

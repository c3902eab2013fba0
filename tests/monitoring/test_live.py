"""Pipes, and real servers on the loopback interface."""

import logging
import os
import socket
import ssl
import time
import traceback
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from threading import Event, Thread

import av
import pytest
import trustme

import dtcore
from dtcore.video import feed
from dtcore.video.addresses import public_name
from dtcore.video.live import LiveSource

RTSP_SERVER = os.environ.get("DTCORE_TEST_RTSP")  # such as 127.0.0.1:8554
pytestmark = pytest.mark.filterwarnings("ignore:.* is damaged")


def encode(target, frames, kind="mpegts", period=0.0, stop=None, **options):
    """Writes H.264 with a key frame every 5, a frame each `period` seconds."""
    with av.open(target, "w", kind, container_options={"flush_packets": "1", **options}) as out:
        stream = out.add_stream("libx264", 25, {"tune": "zerolatency", "g": "5", "crf": "12"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        began = time.monotonic()
        for i, frame in enumerate(frames):
            if stop and stop.is_set():
                return
            time.sleep(max(began + i * period - time.monotonic(), 0))
            out.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        out.mux(stream.encode())


@pytest.fixture(scope="module")
def recorded(camera, tagger, tmp_path_factory):
    """The camera's bytes, and the events of those as a file."""
    encode(file := BytesIO(), camera)
    (path := tmp_path_factory.mktemp("live") / "camera.ts").write_bytes(file.getvalue())
    events = list(dtcore.watch(tagger, path))
    assert "flame" in {event.label for event in events}
    return file.getvalue(), events


@contextmanager
def serving(answer, port=0, tls=None):
    """An HTTP server. Yields its port, and the list of the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            with suppress(OSError, av.FFmpegError):  # the client has gone
                answer(self)

        def begin(self, status=200, **headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port, asked
        finally:
            server.shutdown()


@contextmanager
def fifo(folder, write):
    def send():
        with suppress(OSError, av.FFmpegError), path.open("wb", buffering=0) as pipe:
            write(pipe)

    os.mkfifo(path := folder / "fifo")
    Thread(target=send, daemon=True).start()
    yield path


def next_flame(events):
    event = next(events)
    assert event.label == "flame"
    return event


def test_a_fifo_gives_the_events_of_the_file(tagger, recorded, tmp_path):
    with fifo(tmp_path, lambda pipe: pipe.write(recorded[0])) as path:
        assert list(dtcore.watch(tagger, path)) == recorded[1]


@pytest.mark.filterwarnings("error::av.error.UnusedOptionWarning")
@pytest.mark.parametrize("has_length", [True, False])
def test_a_file_over_http_gives_its_events_once(tagger, recorded, has_length):
    def answer(handler):
        handler.begin(**{"Content_Length": len(recorded[0])} if has_length else {})
        handler.wfile.write(recorded[0])

    with serving(answer) as (port, _):
        assert list(dtcore.watch(tagger, f"http://127.0.0.1:{port}/camera.ts")) == recorded[1]


def test_https_needs_a_trusted_certificate(tagger, recorded, monkeypatch):
    def answer(handler):
        handler.begin(Content_Length=len(recorded[0]))
        handler.wfile.write(recorded[0])

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with serving(answer, tls=tls) as (port, asked), authority.cert_pem.tempfile() as trusted:
        url = f"https://127.0.0.1:{port}/camera.ts"
        with pytest.raises(ConnectionError, match="certificate"):
            next(dtcore.watch(tagger, url))
        assert not asked
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert list(dtcore.watch(tagger, url)) == recorded[1]


def test_an_http_camera_is_watched_again_after_its_server_restarts(tagger, camera):
    burning, killed = [*camera[50:100]] * 30, Event()

    def live(stop):
        def answer(handler):
            handler.begin()
            encode(handler.wfile, burning, period=0.04, stop=stop)

        return answer

    with serving(live(killed)) as (port, _):
        events = dtcore.watch(tagger, f"http://me:hunter2@127.0.0.1:{port}/", labels="flame")
        assert next_flame(events).end is None
    killed.set()
    ended = next_flame(events)
    with serving(live(None), port), pytest.warns(UserWarning, match="broke off") as caught:
        began = next_flame(events)
        events.close()
    assert began.start > ended.end > ended.start
    assert "hunter2" not in str([str(each.message) for each in caught])


@pytest.mark.skipif(not RTSP_SERVER, reason="no RTSP server is running")
def test_an_rtsp_camera_is_watched_again_after_it_restarts(tagger, camera):
    url = f"rtsp://{RTSP_SERVER}/{uuid.uuid4().hex}"

    @contextmanager
    def publishing():
        arguments = url, [*camera[50:100]] * 30, "rtsp", 0.04, (stop := Event())
        thread = Thread(target=encode, args=arguments, kwargs={"rtsp_transport": "tcp"})
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    with pytest.raises(FileNotFoundError, match="no stream at that path"):
        next(dtcore.watch(tagger, url))
    with publishing():
        for _ in range(200):
            with suppress(FileNotFoundError):  # until the server has the publisher
                first = next_flame(events := dtcore.watch(tagger, url, labels="flame"))
                break
            time.sleep(0.05)
    ended = next_flame(events)
    with publishing(), pytest.warns(UserWarning, match="broke off"):
        began = next_flame(events)
        events.close()
    assert began.start > ended.end > first.start
    assert began.box[0] < 56 < began.box[0] + began.box[2]


def frames_of_each_run(path, pause):
    """The start and the length of each run, for a reader that stalls at its first frame."""
    runs = []
    for run in LiveSource(path, None, None, 1, lambda: False).runs():
        with run.open() as stream:
            for _ in stream:
                if not runs and stream.n_read == 1:
                    pause()
        runs.append((run.start, stream.n_read))
    return runs


def test_a_live_source_is_dropped_from_and_keeps_its_clock(camera, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "LIVE", feed.LiveSettings(most_lag=0.5, pace_tolerance=0.5))
    sent = Event()

    def send(pipe):
        encode(pipe, camera[:100], period=0.04)
        sent.set()

    with fifo(tmp_path, send) as path, pytest.warns(UserWarning, match="frames are dropped"):
        runs = frames_of_each_run(path, sent.wait)
    assert sum(length for _, length in runs) < 100
    assert runs[-1][0] + runs[-1][1] / 25 == pytest.approx(4)


def test_nothing_is_dropped_from_a_pipe_that_is_merely_fast(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "LIVE", feed.LiveSettings(most_lag=0.2, most_ahead=2))
    with fifo(tmp_path, lambda pipe: pipe.write(recorded[0])) as path:
        assert frames_of_each_run(path, lambda: time.sleep(0.5)) == [(0, 150)]


def test_an_mjpeg_camera_is_timed_by_its_arrivals(camera):
    def answer(handler):
        handler.begin(Content_Type="multipart/x-mixed-replace; boundary=ffmpeg")
        with av.open(handler.wfile, "w", "mpjpeg", container_options={"flush_packets": "1"}) as out:
            stream, began = out.add_stream("mjpeg", 25, pix_fmt="yuvj420p"), time.monotonic()
            stream.codec_context.height, stream.codec_context.width = camera.shape[1:]
            for i, frame in enumerate(camera):
                time.sleep(max(began + i / 8 - time.monotonic(), 0))
                out.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))

    with serving(answer) as (port, _):
        runs = LiveSource(f"http://127.0.0.1:{port}/", None, None, 1, lambda: False).runs()
        assert 4 < next(runs).opened.fps < 16  # FFmpeg says 25
        runs.close()


@pytest.mark.parametrize(
    ("status", "kind", "cause"),
    [
        (401, PermissionError, "password"),
        (404, FileNotFoundError, "no stream"),
        (500, ConnectionError, "5XX"),
        (200, ValueError, "not a video"),
    ],
)
def test_a_bad_start_is_an_error_that_holds_no_secret(tagger, status, kind, cause, caplog, capfd):
    def answer(handler):
        handler.begin(status, Content_Length=20)
        handler.wfile.write(b"<html>Welcome</html>")

    caplog.set_level(logging.NOTSET + 1)
    av.logging.set_level(av.logging.DEBUG)
    secret = "hunter" + "2"
    try:
        with serving(answer) as (port, _), pytest.raises(kind, match=cause) as caught:
            next(dtcore.watch(tagger, f"http://me:{secret}@127.0.0.1:{port}/a?key={secret}"))
    finally:
        av.logging.set_level(None)
    said, error = [caplog.text, *capfd.readouterr()], caught.value
    while error:
        said, error = [*said, *traceback.format_exception(error), repr(error)], error.__context__
    assert f"cannot read http://127.0.0.1:{port}: " in str(caught.value)
    assert secret not in "".join(said)


def test_a_server_that_is_down_at_the_start_is_an_error(tagger):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for scheme, message in [("rtsp", "refused"), ("HTTP", "refused"), ("ftp", "must start")]:
            with pytest.raises((ConnectionError, ValueError), match=message):
                next(dtcore.watch(tagger, f"{scheme}://127.0.0.1:{unused.getsockname()[1]}/"))


def test_only_the_url_that_watch_is_given_is_opened(tagger, tmp_path):
    def answer(handler):
        if handler.path == "/moved":
            handler.begin(302, Location=f"{root}/elsewhere.ts")
        else:
            handler.begin(Content_Type="application/vnd.apple.mpegurl")
            handler.wfile.write(playlist.encode())

    with serving(answer) as (port, asked):
        root = f"http://127.0.0.1:{port}"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{root}/a.ts\n#EXT-X-ENDLIST\n"
        (tmp_path / "list.m3u8").write_text(playlist)
        for source in (f"{root}/moved", f"{root}/list.m3u8", tmp_path / "list.m3u8"):
            with pytest.raises((OSError, ValueError), match="cannot read"):
                next(dtcore.watch(tagger, source))
        with pytest.raises(FileNotFoundError):
            tagger.locate(f"{root}/a.ts")
    assert asked == ["/moved", "/list.m3u8"]


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://me:p@ss@cam.local:554/user=me&password=x", "rtsp://cam.local:554"),
        ("http://[::1]:80?token=x", "http://[::1]:80"),
        ("http://me:12/34@cam/a", "http://..."),
        ("http://cam/a?user=me@x&token=x", "http://..."),
        ("rtsp://me:secret", "rtsp://..."),
    ],
)
def test_a_url_is_named_by_its_host_alone(url, name):
    assert public_name(url) == name

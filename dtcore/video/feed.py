"""One connection to a pipe or a server, read ahead by a thread so that the sender never waits.

Packets are queued while still compressed. So the queue is small, and what is dropped from it
saves its decoding too.
"""

import errno
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from threading import Condition, Thread
from typing import Any, NamedTuple

import av
import av.logging

from dtcore.video.backends.decoding import format_name


@dataclass(frozen=True)
class LiveSettings:
    """The constants of live reading. Times are in seconds.

    Attributes
    ----------
    most_lag
        A live source's packets are dropped once they have waited this long.
    pace_tolerance
        A source is live if, over that time, its clock has kept to the wall's within this share.
    most_ahead, most_bytes
        A source that gets this far ahead is a recording, and is made to wait.
    timing_span
        For how long the frames of a camera without a clock are counted.
    timeout
        A server that is silent for this long has broken off.
    first_retry, last_retry
        The wait before connecting again doubles from the first to the last.
    poll
        How often a wait looks whether it should stop.
    """

    most_lag: float = 2.0
    pace_tolerance: float = 0.25
    most_ahead: float = 30.0
    most_bytes: int = 2**28
    timing_span: float = 1.5
    timeout: float = 15.0
    first_retry: float = 0.25
    last_retry: float = 4.0
    poll: float = 0.1


LIVE = LiveSettings()


class Arrival(NamedTuple):
    packet: av.Packet
    wall: float  # when it came
    clock: float  # seconds of video before it


class Feed:
    """Stands in for a PyAV container, once `wait_until_open` has returned.

    Only the thread ever holds the address, or an error or a log line of FFmpeg's that quotes it.

    Attributes
    ----------
    failure
        Why the connection could not be opened, or broke.
    resumed
        Gets the first packet after each drop, as that packet is handed on.
    clock
        The seconds of video that have arrived.
    fps
        Replaces the source's own clock.
    began, latest
        When the connection was asked for, and when its latest packet came.
    """

    def __init__(
        self,
        address: str,
        options: dict[str, str],
        timeout: float | None,
        fps: float | None,
        stopped: Callable[[], bool],
    ) -> None:
        self.failure: OSError | ValueError | None = None
        self.resumed: deque[Arrival] = deque()
        self.clock, self.size = 0.0, 0
        self._container: Any = None
        self.fps, self._stopped = fps, stopped
        self._queue: deque[Arrival] = deque()
        self._changed = Condition()
        self._n_bytes, self.began, self.latest = 0, time.monotonic(), 0.0
        self._has_gap = self._is_recording = self._has_ended = self._is_closed = False
        self._thread = Thread(target=self._run, args=(address, options, timeout), daemon=True)
        self._thread.start()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._container, name)

    def wait_until_open(self) -> bool:
        """False if it was stopped first. Raises `failure` if it cannot be opened."""
        with self._changed:
            self._wait_for(lambda: self._container is not None)
        if self._container is None and self.failure:
            raise self.failure
        return self._container is not None

    def demux(self) -> Iterator[av.Packet]:
        while True:
            with self._changed:
                self._wait_for(lambda: bool(self._queue))
                if self._stopped() or not self._queue:
                    return
                arrival = self._take()
                if self._has_gap:
                    self._has_gap = False
                    self.resumed.append(arrival)
                self._changed.notify_all()
            yield arrival.packet

    def measure_rate(self) -> None:
        """Sets `fps` from the first arrivals, unless they come as fast as they can be taken."""
        with self._changed:
            queue = self._queue
            self._wait_for(lambda: self._is_recording or _seconds(queue) >= LIVE.timing_span)
            if self._is_recording or self.is_finite or _seconds(queue) < LIVE.timing_span:
                return
            # The first frames were held back while FFmpeg probed them, so they say nothing.
            later = [each for each in queue if each.wall - queue[0].wall > LIVE.poll]
            if len(later) > 1:
                self.fps = (len(later) - 1) / _seconds(later)

    @property
    def is_finite(self) -> bool:
        """Whether the source has declared its length."""
        return self.size > 0 or (self._container.duration or 0) > 0

    @property
    def came_at_once(self) -> bool:
        """Whether all of it came much faster than a camera could have made it."""
        return self._is_recording or self.latest - self.began < self.clock / 2

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._thread.join(5 * LIVE.poll)  # one that waits for a silent source closes it later

    def _wait_for(self, is_ready: Callable[[], bool]) -> None:
        while not (is_ready() or self._has_ended or self._stopped()):
            self._changed.wait(LIVE.poll)

    def _run(self, address: str, options: dict[str, str], timeout: float | None) -> None:
        with av.logging.Capture() as log:
            try:
                container = av.open(address, container_options=options, timeout=timeout)
                with self._changed:
                    self.size, self._container = container.size or 0, container
                    self._changed.notify_all()
                for arrival in takewhile(lambda _: not self._is_closed, self._arrivals()):
                    self._put(arrival)
                    log.clear()
            except Exception as error:  # whatever it is, the reader must hear of it
                may_distrust = address.startswith("https:") and self._container is None
                self.failure = _without_address(error, may_distrust)
            finally:
                with self._changed:
                    self._has_ended = True
                    self._changed.notify_all()
                    self._changed.wait_for(
                        lambda: self._is_closed
                    )  # the decoder needs it till then
                if self._container is not None:
                    self._container.close()

    def _arrivals(self) -> Iterator[Arrival]:
        if (stream := self._container.streams.best("video")) is None:
            return
        last = None
        for packet in self._container.demux(stream):
            if not packet.size:
                continue
            period = 1 / float(self.fps or stream.guessed_rate or 25)
            stamp = None if self.fps or packet.dts is None else packet.dts * stream.time_base
            step = period if stamp is None or last is None else float(stamp - last)
            self.clock += (step if 0 <= step < LIVE.most_ahead else period) if self.latest else 0
            last, self.latest = stamp, time.monotonic()
            yield Arrival(packet, self.latest, self.clock)

    def _put(self, arrival: Arrival) -> None:
        def has_room() -> bool:
            ahead = arrival.clock - self._queue[0].clock if self._queue else 0
            return self._is_closed or (ahead < LIVE.most_ahead and self._n_bytes < LIVE.most_bytes)

        with self._changed:
            # Decoding can go on only from a key frame.
            if arrival.packet.is_keyframe and self._is_behind(arrival):
                self._queue.clear()
                self._n_bytes, self._has_gap = 0, True
            if not has_room():
                # From now on it comes at the pace of the work, which might pass for real time.
                self._is_recording = not self._is_camera
                self._changed.wait_for(has_room)
            self._queue.append(arrival)
            self._n_bytes += arrival.packet.size
            self._changed.notify_all()

    def _take(self) -> Arrival:
        arrival = self._queue.popleft()
        self._n_bytes -= arrival.packet.size
        return arrival

    @property
    def _is_camera(self) -> bool:
        return format_name(self._container) == "rtsp" and not self.is_finite

    def _is_behind(self, new: Arrival) -> bool:
        """Whether packets have waited too long, and are of a source that runs in real time."""
        if self._is_recording or self.is_finite:
            return False
        for old in reversed(self._queue):
            if (waited := new.wall - old.wall) > LIVE.most_lag:
                pace = (new.clock - old.clock) / waited
                return self._is_camera or abs(pace - 1) < LIVE.pace_tolerance
        return False


def _seconds(arrivals: Sequence[Arrival]) -> float:
    return arrivals[-1].wall - arrivals[0].wall if arrivals else 0.0


def _without_address(error: Exception, may_distrust: bool) -> OSError | ValueError:
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return PermissionError("the server refused the user name or the password")
    if isinstance(error, av.error.HTTPNotFoundError):
        return FileNotFoundError("the server has no stream at that path")
    if isinstance(error, av.error.ExitError):
        return TimeoutError(f"the server was silent for {LIVE.timeout:g} s")
    if isinstance(error, ValueError | EOFError):
        return ValueError("it is not a video stream in a known format; playlists are not followed")
    if getattr(error, "errno", None) == errno.EIO:  # all that FFmpeg says of these
        cause = "its certificate is not trusted (see SSL_CERT_FILE), or " if may_distrust else ""
        return ConnectionError(
            f"{cause}its data ends early, or is a redirect, which is not followed"
        )
    return ConnectionError(getattr(error, "strerror", None) or type(error).__name__)

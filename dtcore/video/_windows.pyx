# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Statistics of the patches of a video: first over each patch's frames, then over its pixels."""

import numpy as np

from libc.stdint cimport uint8_t, uint16_t

ctypedef fused pixel:
    uint8_t
    uint16_t
    float
    double


def temporal_moments(const pixel[:, :, ::1] video, Py_ssize_t frames, Py_ssize_t step):
    """The mean and the variance of each pixel in each window, both (windows, height, width).

    Sums are taken about the window's first frame, so a still pixel has a variance of exactly zero.
    """
    cdef Py_ssize_t height = video.shape[1], width = video.shape[2], i, t, y, x
    if not (1 <= frames <= video.shape[0] and step >= 1 and height and width):
        raise ValueError("the windows do not fit in the video")
    moments = np.zeros((2, (video.shape[0] - frames) // step + 1, height, width))
    cdef double[:, :, :, ::1] out = moments
    cdef const pixel *first
    cdef const pixel *row
    cdef double *total
    cdef double *squares
    cdef double change, share = 1.0 / frames
    with nogil:
        for i in range(out.shape[1]):
            for y in range(height):
                first, total, squares = &video[i * step, y, 0], &out[0, i, y, 0], &out[1, i, y, 0]
                for t in range(1, frames):
                    row = &video[i * step + t, y, 0]
                    for x in range(width):
                        change = <double>row[x] - <double>first[x]
                        total[x] += change
                        squares[x] += change * change
                for x in range(width):
                    change = total[x] * share
                    squares[x] = max(squares[x] * share - change * change, 0.0)
                    total[x] = first[x] + change
    return moments[0], moments[1]


def pool(const double[:, :, :] maps, tuple size, tuple step, bint least=False):
    """The mean, or the least, of the values in each (rows, columns) window of each map."""
    cdef Py_ssize_t rows, columns, down, across, i, j, k, y, x
    rows, columns = size
    down, across = step
    if min(*size, *step) < 1 or rows > maps.shape[1] or columns > maps.shape[2]:
        raise ValueError("the windows do not fit in the maps")
    pooled = np.empty((
        maps.shape[0], (maps.shape[1] - rows) // down + 1, (maps.shape[2] - columns) // across + 1
    ))
    cdef double[:, :, ::1] out = pooled
    cdef double value, share = 1.0 if least else 1.0 / (rows * columns)
    with nogil:
        for i in range(out.shape[0]):
            for j in range(out.shape[1]):
                for k in range(out.shape[2]):
                    value = maps[i, j * down, k * across] if least else 0
                    for y in range(j * down, j * down + rows):
                        for x in range(k * across, k * across + columns):
                            value = min(value, maps[i, y, x]) if least else value + maps[i, y, x]
                    out[i, j, k] = value * share
    return pooled

# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Copies small boxes out of a volume and adds them back. `tiles.py` is the interface."""

import numpy as np


cdef check(const float[:, :, ::1] volume, const Py_ssize_t[:, ::1] corners, shape):
    if corners.shape[1] != 3 or len(shape) != 3 or min(shape) < 1:
        raise ValueError(f"boxes need three sides and three coordinates, not {shape}")
    cdef Py_ssize_t n, axis, last
    for axis in range(3):
        last = volume.shape[axis] - shape[axis]
        for n in range(corners.shape[0]):
            if not 0 <= corners[n, axis] <= last:
                raise ValueError(f"box {n}, of shape {shape}, lies outside the volume")


def gather(const float[:, :, ::1] volume, const Py_ssize_t[:, ::1] corners, shape):
    """The boxes of this shape at `corners`, (N, 3), as (N, *shape)."""
    check(volume, corners, shape)
    result = np.empty((len(corners), *shape), np.float32)
    cdef float[:, :, :, ::1] boxes = result
    cdef const float* source
    cdef float* target
    cdef Py_ssize_t n, a, b, c
    with nogil:
        for n in range(boxes.shape[0]):
            for a in range(boxes.shape[1]):
                for b in range(boxes.shape[2]):
                    source = &volume[corners[n, 0] + a, corners[n, 1] + b, corners[n, 2]]
                    target = &boxes[n, a, b, 0]
                    for c in range(boxes.shape[3]):
                        target[c] = source[c]
    return result


def scatter(
    const float[:, :, :, ::1] boxes, const Py_ssize_t[:, ::1] corners, float[:, :, ::1] volume
):
    """Adds each box to the volume at its corner."""
    check(volume, corners, (boxes.shape[1], boxes.shape[2], boxes.shape[3]))
    if len(boxes) != len(corners):
        raise ValueError(f"there are {len(boxes)} boxes but {len(corners)} corners")
    cdef const float* source
    cdef float* target
    cdef Py_ssize_t n, a, b, c
    with nogil:
        for n in range(boxes.shape[0]):
            for a in range(boxes.shape[1]):
                for b in range(boxes.shape[2]):
                    source = &boxes[n, a, b, 0]
                    target = &volume[corners[n, 0] + a, corners[n, 1] + b, corners[n, 2]]
                    for c in range(boxes.shape[3]):
                        target[c] += source[c]

# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Moves small boxes out of a volume and back. `tiles.py` is the interface."""


def transfer(
    float[:, :, ::1] volume, const Py_ssize_t[:, ::1] corners, float[:, :, :, ::1] boxes, bint add
):
    """Copies the volume at each of `corners` into its box; or with `add`, adds the box there."""
    if corners.shape[1] != 3 or corners.shape[0] != boxes.shape[0]:
        raise ValueError(f"each of the {boxes.shape[0]} boxes needs a corner of three coordinates")
    cdef Py_ssize_t n, a, b, c
    for n in range(corners.shape[0]):
        for a in range(3):
            if not 0 <= corners[n, a] <= volume.shape[a] - boxes.shape[a + 1]:
                raise ValueError(f"box {n} lies outside the volume")
    cdef float* there
    cdef float* box
    with nogil:
        for n in range(boxes.shape[0]):
            for a in range(boxes.shape[1]):
                for b in range(boxes.shape[2]):
                    there = &volume[corners[n, 0] + a, corners[n, 1] + b, corners[n, 2]]
                    box = &boxes[n, a, b, 0]
                    for c in range(boxes.shape[3]):
                        if add:
                            there[c] += box[c]
                        else:
                            box[c] = there[c]

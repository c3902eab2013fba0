from dtcore.support.checks import Array

BOX_FRAMES: int

def membrane(values: Array, known: Array, /) -> Array: ...
def wiener_filter(
    frames: Array,
    mixing: Array,
    moving: Array,
    still: Array,
    levels: Array,
    limits: tuple[float, float],
    unclipped: tuple[float, float],
    threads: int,
    /,
) -> Array: ...

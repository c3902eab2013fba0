"""What a file says about showing its pixels, which the frames themselves do not carry."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

#: Codes of ITU-T H.273, which FFmpeg and every codec share.
UNSPECIFIED, BT601 = 2, 6


@dataclass(frozen=True)
class Look:
    """The pixel aspect, colour tags and depth of a video. The defaults suit plain RGB frames.

    Attributes
    ----------
    pixel_aspect
        The width of a pixel of the upright frame, over its height.
    matrix, primaries, transfer
        Codes of ITU-T H.273. The matrix leads from RGB to the YUV that is stored.
    full_range
        Whether that YUV uses all its levels, rather than 16 to 235 of 255.
    depth
        The bits of a stored value.
    """

    pixel_aspect: float = 1.0
    matrix: int = BT601
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    full_range: bool = False
    depth: int = 8

    def resized(self, old: tuple[int, ...], new: tuple[int, ...]) -> Self:
        """The look that keeps the picture's shape when its height and width are scaled."""
        aspect = self.pixel_aspect * (old[1] / new[1]) / (old[0] / new[0])
        is_rounding = abs(aspect - 1) * min(new) < 1 and old != new
        return replace(self, pixel_aspect=1.0 if is_rounding else aspect)

    @property
    def aspect_ratio(self) -> Fraction:
        """The pixel aspect in numbers small enough for any codec. MPEG-4 allows up to 255."""
        ratio = Fraction(self.pixel_aspect)
        return ratio.limit_denominator(255) if ratio < 1 else 1 / (1 / ratio).limit_denominator(255)

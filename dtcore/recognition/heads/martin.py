"""The nearest among whole-frame dynamic textures: the AVDL paper's baseline."""

from dataclasses import dataclass

from dtcore.features.excerpts import whole_frames
from dtcore.lds.distances import MartinColumns
from dtcore.lds.em import fit_texture
from dtcore.lds.mixture import Mixture
from dtcore.lds.texture import DynamicTexture
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class NearestTexture:
    """Each training clip's texture and label. Clips are brought to one frame `size`."""

    textures: Mixture
    labels: Array
    size: tuple[int, int]
    n_states: int
    seed: int

    def classify(self, clip: Array) -> int:
        texture = texture_of(clip, self.size, self.n_states, self.seed)
        return int(self.labels[self._columns.distances(texture.stack).argmin()])

    @lazy
    def _columns(self) -> MartinColumns:
        return MartinColumns(self.textures.stack)


def texture_of(clip: Array, size: tuple[int, int], n_states: int, seed: int) -> DynamicTexture:
    return fit_texture(whole_frames(clip, size), n_states, "svd", noise="shared", random_state=seed)

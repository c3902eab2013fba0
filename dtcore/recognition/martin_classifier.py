"""Nearest neighbours among whole-frame dynamic textures: the AVDL paper's baseline."""

from dataclasses import dataclass

from dtcore.lds.distances import martin_distance
from dtcore.lds.em import fit_texture
from dtcore.lds.mixture import Mixture
from dtcore.lds.texture import DynamicTexture
from dtcore.recognition.excerpts import ExcerptClassifier, whole_frames
from dtcore.storage import storable
from dtcore.support.checks import Array


@storable
@dataclass(eq=False, repr=False)
class MartinClassifier(ExcerptClassifier):
    """Gives a clip the class of the training clip whose texture is nearest by Martin's distance.

    Attributes:
        n_states: States in each clip's texture.
        textures_, labels_: Each training clip's texture, and its index in `classes_`.
        size_: The frame size of the first training clip, to which all clips are brought.
    """

    n_states: int = 10
    _excerpt_frames = 50

    def _learn(self, clips: list[Array], labels: Array) -> None:
        self.size_, self.labels_ = clips[0].shape[2:], labels
        self.textures_ = Mixture(self._map(self._texture, clips, "Learning clips"))

    def _classify(self, clip: Array) -> int:
        return self.labels_[martin_distance([self._texture(clip)], self.textures_).argmin()]

    def _texture(self, clip: Array) -> DynamicTexture:
        return fit_texture(whole_frames(clip, self.size_), self.n_states, "svd", random_state=0)

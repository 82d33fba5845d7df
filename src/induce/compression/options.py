"""The settings of the classifier."""

from dataclasses import dataclass
from typing import Literal

from induce.compression.corpus import Compressor, checked
from induce.core.settings import check, either, one_of, whole


@dataclass(frozen=True)
class NCDOptions:
    n_neighbors: int | Literal["auto"] = "auto"
    compressor: Compressor = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        check(self, n_neighbors=either(whole(1), one_of("auto")), seed=whole(0))
        checked(self.compressor)

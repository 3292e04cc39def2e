"""Reader: a Dataset from a file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from glmselect.contracts.component import Component
from glmselect.data.dataset import Dataset
from glmselect.data.files import DataFile


@dataclass(frozen=True)
class Reader(Component, ABC):
    """A file format. Its fields are the options that `read` accepts for it."""

    kind = "reader"
    #: Whether it reads only the files that no more specific reader recognises.
    general: ClassVar[bool] = False
    #: Whether it joins `file.traits` itself. Otherwise the host does, by the Dataset's `ids`.
    joins_traits: ClassVar[bool] = False
    #: Whether it also reads `file.parts`, the further files of a study that is split.
    joins_parts: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def recognises(cls, file: DataFile) -> bool:
        """Whether the file is in this format, judged by its name or its first rows."""

    @abstractmethod
    def read(self, file: DataFile) -> Dataset:
        """The file's contents. Any fault in the file raises `InputError`."""

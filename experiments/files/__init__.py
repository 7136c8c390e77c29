"""Reading motion and IMU files as users have them, repairing them, and writing clean ones."""

from importlib import import_module
from typing import TYPE_CHECKING

from experiments.files.options import ReadOptions
from experiments.files.repairing import repair
from experiments.files.samples import Samples

if TYPE_CHECKING:
    from experiments.files.reader import read_samples
    from experiments.files.writer import check_output, write_blocks, write_columns
else:

    def __getattr__(name):
        # These need polars, which a trial on a generated sea should not wait for.
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{'reader' if name == 'read_samples' else 'writer'}"), name)


__all__ = ["ReadOptions", "Samples", "check_output", "read_samples", "repair", "write_blocks", "write_columns"]

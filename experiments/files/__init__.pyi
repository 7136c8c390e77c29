from .options import ReadOptions
from .reader import read_samples
from .repairing import repair
from .samples import Samples
from .writer import Written, check_output, write_blocks, write_columns

__all__ = [
    "ReadOptions",
    "Samples",
    "Written",
    "check_output",
    "read_samples",
    "repair",
    "write_blocks",
    "write_columns",
]

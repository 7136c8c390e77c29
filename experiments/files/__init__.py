"""Reading motion and IMU files as users have them, repairing them, and writing clean ones."""

from experiments.files.options import ReadOptions
from experiments.files.reader import read_samples
from experiments.files.repairing import repair
from experiments.files.samples import Samples
from experiments.files.writer import check_output, write_blocks, write_columns

__all__ = ["ReadOptions", "Samples", "check_output", "read_samples", "repair", "write_blocks", "write_columns"]

from .program import Program
from .record.reader import Record
from .replaying import replay
from .result import Result, rescore
from .session import Job, run_live, run_virtual
from .setup import Control, Setup
from .states import State
from .step import Step

__all__ = [
    "Control",
    "Job",
    "Program",
    "Record",
    "Result",
    "Setup",
    "State",
    "Step",
    "replay",
    "rescore",
    "run_live",
    "run_virtual",
]

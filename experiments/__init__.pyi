from .planning import Plan, plan_trial
from .running import run_trial
from .trial import Trial, load_trial

__all__ = ["Plan", "Trial", "load_trial", "plan_trial", "run_trial"]

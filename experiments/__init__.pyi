from .planning import Plan, plan_trial
from .rerunning import what_if
from .running import run_trial
from .simulating import Simulation, simulate_trial
from .trial import Trial, load_trial

__all__ = ["Plan", "Simulation", "Trial", "load_trial", "plan_trial", "run_trial", "simulate_trial", "what_if"]

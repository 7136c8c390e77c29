from .judging import Judgement, judge_windows

__all__ = ["Judgement", "judge_windows"]

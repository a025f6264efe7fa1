"""Choosing plans: from the stored ones when generating, and by search when tuning."""

from avrgen.tuning.planfile import PlanFile
from avrgen.tuning.selection import Compiled, Request, select, tradeoff
from avrgen.tuning.tuner import Progress, tune

__all__ = ["Compiled", "PlanFile", "Progress", "Request", "select", "tradeoff", "tune"]

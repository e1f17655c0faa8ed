"""The step log of a run, and the metrics that are computed from it."""

from followsim.scoring.log import StepLog, Steps
from followsim.scoring.metrics import Metrics, measure

__all__ = ["Metrics", "StepLog", "Steps", "measure"]

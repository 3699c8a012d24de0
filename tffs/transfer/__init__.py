"""Copy, move, sync and remove: a plan of steps, made as it is needed, and a run of it."""

from tffs.transfer.planning import Planner
from tffs.transfer.running import Runner
from tffs.transfer.steps import Action, Observer, Rules, Step, Summary

__all__ = ["Action", "Observer", "Planner", "Rules", "Runner", "Step", "Summary"]

"""Trials, sweeps, reports and the other jobs behind the commands."""

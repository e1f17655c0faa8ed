"""Predictive following: where the target is, which way leads there, and how to drive it."""

"""Helps a TA to write a rubric and to trust it."""

"""Runs a submission in a fresh, confined kernel."""

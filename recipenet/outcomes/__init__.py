"""Outcomes: learn what recipes produce, predict it with error bars, and score that fairly."""

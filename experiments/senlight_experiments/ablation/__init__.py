"""Injection against its rivals: tuning, trials and statistics."""

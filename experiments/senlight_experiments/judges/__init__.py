"""Models that score the affect of a reply."""

"""The attention bias: attach it, sample with it, save it and load it."""

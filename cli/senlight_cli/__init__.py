"""Thin commands. Heavy imports stay inside each, so that help and input errors are quick."""

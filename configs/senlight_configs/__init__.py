"""YAML presets, their typed schemas, and run folders."""

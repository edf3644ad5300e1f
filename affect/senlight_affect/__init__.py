"""The vocabulary that every package shares. It never imports torch."""

"""Guided distillation: teaching a base model its affect bias without labelled data."""

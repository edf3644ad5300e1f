"""Conversations to token ids: the one encoder for training and serving."""

"""Cached, batched search over a network."""

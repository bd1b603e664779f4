"""Frames become environment, agents and scene words. Its modules import torch only where they need it."""

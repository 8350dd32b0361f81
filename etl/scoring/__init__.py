"""Scoring: reads runs of kernels, pairs them with baselines, and works out the figures."""

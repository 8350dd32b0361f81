"""Timing a GPU. Only here are problems run, and only under KernelBench's own Python."""

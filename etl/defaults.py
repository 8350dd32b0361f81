"""Defaults that the command and the Python API share."""

UPSTREAM = "ScalingIntelligence/KernelBench"
API_URL = "https://api.github.com"
STORE = "output"
MAX_WAIT = 120.0
TIMEOUT = 15.0
THRESHOLD = 0.10
SIGMA = 2.0

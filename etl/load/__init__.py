"""The load stage: plans which timing files to store, stores them, and reports on it."""

"""Fetch: bytes and blob ids from GitHub, a clone, a folder or the sample."""

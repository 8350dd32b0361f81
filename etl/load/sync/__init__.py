"""Sync: the loads that follow a list of sources into one store."""

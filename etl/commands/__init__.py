"""The entry point of each command. Only etl.api imports these, and none imports another."""

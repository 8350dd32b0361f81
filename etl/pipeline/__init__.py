"""The only place where fetch, transform and load meet."""

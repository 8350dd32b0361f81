"""A file for each command, and the session, resolver and loader that they share."""

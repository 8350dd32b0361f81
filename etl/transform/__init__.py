"""Transform: upstream bytes to rows and manifests. Pure, with no I/O."""

# Raise this with every change to what a batch derives to, a new GPU included.
# Stores made by a lower version then say so, and `rebuild` brings them up to date.
VERSION = 5

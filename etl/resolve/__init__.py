"""From a name that a user typed to timings: on disk, in the source or in the store."""

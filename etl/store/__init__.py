"""The store on disk, and what is read back from it."""

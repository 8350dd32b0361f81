"""What is read back from a store: the row table, and the records for KernelIndex."""

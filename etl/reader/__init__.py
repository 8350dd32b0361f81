"""A bounded evaluator that finds what `get_inputs()` returns without running a module."""

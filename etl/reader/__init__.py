"""A bounded evaluator that finds what `get_inputs()` returns without running a module.

What it cannot know is an `Unknown`. Any use of that as a number fails, so no default can slip in.
Code that it cannot follow makes unknown whatever that code could change.
"""

"""Analysis: verdicts and figures on sets of timings. Pure, on polars."""

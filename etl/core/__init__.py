"""What every stage shares: the types that pass between them, text, dates and digests."""

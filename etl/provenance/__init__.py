"""What a timing file timed, and how that is known."""

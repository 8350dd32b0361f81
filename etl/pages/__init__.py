"""The static site: a publisher and a template for each kind of page."""

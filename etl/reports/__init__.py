"""Reports: an analysis put into words, as one document that three formats lay out."""

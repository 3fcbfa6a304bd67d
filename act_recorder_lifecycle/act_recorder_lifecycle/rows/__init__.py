"""From control samples and frames to the rows of a file."""

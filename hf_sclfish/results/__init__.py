"""The versioned files that record runs and scores."""

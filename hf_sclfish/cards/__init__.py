"""Model and dataset cards, filled from what runs and evaluations recorded."""

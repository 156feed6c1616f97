"""`FishTrainer` and its parts."""

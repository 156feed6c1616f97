"""Whole runs from a recipe: one training, or the paper's grid of them."""

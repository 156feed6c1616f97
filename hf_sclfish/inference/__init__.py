"""Scoring texts with any text-classification checkpoint, calibrating it, and exporting it."""

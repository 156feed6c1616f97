"""Measuring models across platforms."""

"""Accuracy, F1, ranking and calibration per platform."""

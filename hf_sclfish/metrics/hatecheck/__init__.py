"""Accuracy on HateCheck's functional tests."""

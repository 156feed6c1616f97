"""Unintended bias against the groups that texts mention."""

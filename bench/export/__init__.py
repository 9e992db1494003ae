"""Exported programs, beside what they stand in for."""

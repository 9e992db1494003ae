"""Figures as people read them: on the terminal, and on the performance page."""

"""Scores, benchmark suites and reports."""

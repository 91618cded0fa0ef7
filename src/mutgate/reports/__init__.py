"""Findings and measurements in, text out."""

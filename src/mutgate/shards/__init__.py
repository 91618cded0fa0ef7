"""Dividing a measurement among machines, and merging the parts."""

"""Joins the engine to real workers and the cache, to measure the selected modules."""

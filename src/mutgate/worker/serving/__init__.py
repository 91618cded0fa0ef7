"""The processes that wait, warm, and fork a child for each run."""

"""From a project and a selection to a measurement."""

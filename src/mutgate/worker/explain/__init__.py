"""The run behind `show --explain`, which records values around an edit."""

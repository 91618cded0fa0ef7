"""The survivor ratchet: counts per module that may only go down."""

"""Declared checks, the proof that each can fail, and the ledger of those proofs."""

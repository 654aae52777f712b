"""The daily cap, the ledger, and their reports."""

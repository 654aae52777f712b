"""Commands that outlast their turn, and report into its conversation when they end."""

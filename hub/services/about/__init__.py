"""What tau knows of itself: its machine, its manual, its state and its settings."""

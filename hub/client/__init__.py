"""What a window outside the daemon needs. It blocks, and loads little."""

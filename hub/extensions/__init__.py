"""Extensions: Python files that reshape the agent."""

"""What all chat channels share. A channel gives a ``Platform`` to ``start.start_chat``."""

"""Questions to the owner, and the standing permissions that spare them."""

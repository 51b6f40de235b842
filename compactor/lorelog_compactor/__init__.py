"""The compactor: turns finished sessions into claims, and scores them."""

"""What each RPC does inside a shard: find the session, apply the rules, add the events."""

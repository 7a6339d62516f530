"""What every process shares: records, events, keys, settings, policy and the store."""

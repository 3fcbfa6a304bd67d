"""What a trainer needs to learn from recorded episodes: a loader for ACT, and transforms and configs for OpenPI."""

"""What a trainer needs to learn from recorded takes: a loader for ACT, and transforms and configs for OpenPI."""

"""The speed targets, measured beside their peers. docs/performance.md has the method."""

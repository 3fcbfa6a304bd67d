"""What a managed node is built from."""

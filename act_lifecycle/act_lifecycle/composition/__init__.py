"""What the container is built from: its nodes, and loading and unloading them."""

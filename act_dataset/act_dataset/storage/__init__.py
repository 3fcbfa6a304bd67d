"""Episode files on the disk: writing, naming, recovering and compressing them."""

"""One folder for each rig. table.py lists them."""

"""A folder for each make of camera."""

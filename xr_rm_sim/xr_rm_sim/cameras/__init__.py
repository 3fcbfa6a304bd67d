"""The simulated cameras, and the driver that reads them."""

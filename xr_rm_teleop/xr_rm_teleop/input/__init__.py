"""From a controller's packets to button presses and a target for the tool."""

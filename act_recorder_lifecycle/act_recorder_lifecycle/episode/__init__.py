"""An episode from its start to its end: the states, the buttons and the trim."""

"""Whether the arm reports, follows its targets and may be sent more."""

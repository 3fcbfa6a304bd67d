"""`act-data report`: one offline page per task."""

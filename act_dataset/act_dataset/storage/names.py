"""How episode files are named."""

PARTIAL_SUFFIX = ".partial.hdf5"
REJECTED_FOLDER = "rejected"
EVALUATIONS_FOLDER = "evaluations"
COUNT_ATTRIBUTE = "total_frames"
"""In a file that begins with this attribute, it is set to the number of samples kept."""
RESERVE_ATTRIBUTE = "reserved_for_summary"
"""In an unfinished file, holds a place for the closing attributes. Put behind the trimmed frames
instead, they would keep the file from giving that space back."""

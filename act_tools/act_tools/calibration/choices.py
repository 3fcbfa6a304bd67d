"""The choices that `act calibrate` offers. No OpenCV import, so that the argument parser can use them."""

PAPERS_MM = {"a4": (297.0, 210.0), "a3": (420.0, 297.0), "letter": (279.4, 215.9)}

CHARUCO, CHESSBOARD, MARKER = "charuco", "chessboard", "marker"

EYE_TO_HAND, EYE_IN_HAND = "eye-to-hand", "eye-in-hand"
MOUNTINGS = (EYE_TO_HAND, EYE_IN_HAND)

"""Tells the operator which obstacle holds the arm back."""

from xr_rm_teleop.notices import Say, Throttle

_SHOWN_NS = 500_000_000  # a sliding arm touches and leaves many times a second


class ContactNotice:
    def __init__(self, say: Say) -> None:
        self._say, self._throttle = say, Throttle()
        self._contact, self._said, self._until_ns = "", "", 0

    def report(self, contact: str, now_ns: int) -> None:
        if not contact:
            return
        if not self.current(now_ns):
            self._said = ""
        self._contact, self._until_ns = contact, now_ns + _SHOWN_NS
        if contact != self._said and self._throttle.allows(now_ns):
            self._said = contact
            self._say(f"held back: {contact}")

    def current(self, now_ns: int) -> str:
        return self._contact if now_ns < self._until_ns else ""

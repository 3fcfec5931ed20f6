"""Keeps what a run's answers have shown of its login, so that the summary claims no more."""

from enum import Enum, auto

from sitecomb.common import urls


class Sent(Enum):
    """Says what a request carried of the login."""

    NOTHING = auto()  # its password waits for a 401
    SESSION = auto()  # cookies, or a header that a 401 does not speak of
    AUTHORIZATION = auto()


class LoginAnswers:
    """Notes, for each origin that the login is for, whether it was sent and how it was taken."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.was_prompted = False  # the page of --login asked for the password with a 401
        self._was_sent: dict[str, bool] = {}
        self._accepted: set[str] = set()
        self._proven: set[str] = set()  # these have refused a request that the login then opened
        # By origin, the first such answer. A member may be denied some pages too.
        self._refusals: dict[str, str] = {}
        self._denials: dict[str, str] = {}

    def note(self, url: str, status: int, sent: Sent, *, is_repeat: bool) -> None:
        """Take in the last answer to a request. `is_repeat` says that it had got a 401 before."""
        origin, is_open = urls.origin(url), status not in (401, 403)
        self._was_sent[origin] = sent is not Sent.NOTHING or self._was_sent.get(origin, False)
        if is_repeat and is_open:
            self._proven.add(origin)
        if sent is Sent.NOTHING or url == origin + "/robots.txt":
            return
        if not is_open:
            is_refusal = status == 401 and sent is Sent.AUTHORIZATION
            answers = self._refusals if is_refusal else self._denials
            answers.setdefault(origin, f"{url[:200]} (HTTP {status})")
        elif status < 300 or status == 304:
            self._accepted.add(origin)

    def never_sent(self) -> list[str]:
        """List the origins that have answered, and were sent no login as they asked for none."""
        sent = {urls.host(each + "/") for each, was_sent in self._was_sent.items() if was_sent}
        return [each for each in self._was_sent if urls.host(each + "/") not in sent]

    def refusal(self) -> str | None:
        """Say where the login was refused, on an origin where it was not seen to work."""
        denials = {o: answer for o, answer in self._denials.items() if o not in self._accepted}
        answers = (denials | self._refusals).items()
        return next((answer for origin, answer in answers if origin not in self._proven), None)

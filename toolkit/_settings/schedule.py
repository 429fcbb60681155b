"""`[schedules.NAME]`."""

from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from attrs import field, frozen


def _spaced(text: str) -> str:
    return " ".join(text.split())


@frozen
class Schedule:
    cron: str = field(converter=_spaced)
    receiver: str = field(converter=_spaced)
    prompt: str
    timezone: str | None = None

    def __attrs_post_init__(self) -> None:
        from cronsim import CronSimError

        if not self.prompt.strip():
            raise ValueError("prompt is empty")
        form = 'cron takes a minute, an hour, a day, a month and a weekday, as in "0 8 * * MON-FRI"'
        if len(self.cron.split()) != 5:
            raise ValueError(form)
        try:
            self.next_after(datetime.now().timestamp())
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"{form} ({error or 'that time never comes'})") from None

    def next_after(self, moment: float) -> datetime:
        return self._nearest(moment, reverse=False)

    def last_by(self, moment: float) -> datetime:
        return self._nearest(int(moment) + 1, reverse=True)

    def _nearest(self, moment: float, *, reverse: bool) -> datetime:
        from cronsim import CronSim

        return next(CronSim(self.cron, datetime.fromtimestamp(moment, self._zone()), reverse=reverse))

    def _zone(self) -> tzinfo:
        from tzlocal import get_localzone

        try:
            return ZoneInfo(self.timezone.strip()) if self.timezone else get_localzone()
        except (ZoneInfoNotFoundError, ValueError, OSError):
            whose = f"{self.timezone!r} is not known" if self.timezone else "this machine's is not known"
            raise ValueError(f'timezone must be a name such as "Europe/Berlin" or "UTC": {whose}') from None

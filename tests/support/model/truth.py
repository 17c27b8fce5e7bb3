"""What has really been run, spent and promised, worked out apart from HubSlice."""

from dataclasses import dataclass, field
from fractions import Fraction

from tests.support.simulation import HOUR, epoch

DAY = 24 * HOUR
_MONDAY = epoch("2100-01-04T00:00Z")


def period(per, now):
    if isinstance(per, dict):
        return epoch(f"{per['start']}T00:00Z"), epoch(f"{per['end']}T00:00Z") + DAY
    length = {"day": DAY, "week": 7 * DAY}[per]
    start = now - (now - _MONDAY) % length
    return start, start + length


@dataclass
class Server:
    user: str
    name: str
    team: str | None
    template: str
    node: str
    pool: str
    cards: Fraction
    cost: Fraction
    started: int
    time_up: int | None
    shown_end: int | None
    grant: "Gift | None" = None
    seat: "Seats | None" = None
    stretches: list = field(default_factory=list)
    """Of being charged, each a start and an end. The end of the present one is None."""
    is_over: bool = False
    warned_at: int | None = None
    overdue_since: dict = field(default_factory=dict)
    displaced_at: set = field(default_factory=set)
    """The ends that it was told of as bookings were made."""

    @property
    def is_charged(self):
        return bool(self.stretches) and self.stretches[-1][1] is None

    def charge(self, is_charged, now):
        if is_charged and not self.is_charged:
            self.stretches.append([now, None])
        elif self.is_charged and not is_charged:
            self.stretches[-1][1] = now

    def hours(self, start, now):
        seconds = sum(max((end or now) - max(begin, start), 0) for begin, end in self.stretches)
        return Fraction(seconds, HOUR)


@dataclass
class Gift:
    """A grant: of the template `Special`, or of `amount` more to spend."""

    id: int
    user: str
    at: int
    amount: int = 0
    lapses: int = 0
    is_revoked: bool = False


@dataclass
class Seats:
    number: int
    template: str
    group: str
    by: str
    ends: int
    is_cancelled: bool = False

    def stands(self, now):
        return not self.is_cancelled and now < self.ends


@dataclass
class Truth:
    servers: list = field(default_factory=list)
    gifts: list = field(default_factory=list)
    bookings: list = field(default_factory=list)

    @property
    def running(self):
        return [server for server in self.servers if not server.is_over]

    def find(self, user, name):
        return next((it for it in self.running if (it.user, it.name) == (user, name)), None)

    def own_budget(self, rules, user, now):
        """What is spent, and the least and the most that the limit can be."""
        quota = rules["quotas"]["default"]
        start, end = period(quota["per"], now)
        spent = sum(it.cost * it.hours(start, now) for it in self.servers if it.user == user)
        gifts = [it for it in self.gifts if it.user == user and not it.is_revoked]
        gifts = [it for it in gifts if start <= it.at < end]
        sure = sum(it.amount for it in gifts if now < it.lapses)
        return spent, quota["cost"] + sure, quota["cost"] + sum(it.amount for it in gifts)

    def teams_budget(self, rules, team, now):
        start, _ = period(rules["teams"][team]["per"], now)
        spent = sum(it.cards * it.hours(start, now) for it in self.servers if it.team == team)
        return spent, rules["teams"][team]["gpu_hours"]

    def causes(self, rules, server, now, surely):
        """Why it must stop, or without `surely`, why it may."""
        spent, least, most = self.own_budget(rules, server.user, now)
        causes = {
            "time limit": server.time_up and now >= server.time_up,
            "own budget": spent >= (most if surely else least),
            "closing": rules.is_closed(server.pool, now),
        }
        if server.team in rules["teams"]:
            spent, limit = self.teams_budget(rules, server.team, now)
            causes["team's budget"] = spent >= limit
        if server.grant and server.grant.is_revoked:
            spare = (it for it in self.gifts if it.user == server.user and not it.amount)
            causes["revoked"] = not surely or all(it.is_revoked for it in spare)
        if server.seat and not server.seat.stands(now):
            others = (it for it in self.bookings if it.template == server.template)
            causes["seat"] = not (surely and any(it.stands(now) for it in others))
        if not surely:
            told = server.displaced_at | {server.shown_end}
            causes["displaced"] = any(at and at <= now for at in told)
        return {cause for cause, holds in causes.items() if holds}

    def passed_limits(self, rules, server, now):
        """By a server that has just started."""
        others = self.running
        own = [it for it in others if it.user == server.user and not (it.grant or it.seat)]
        quota, passed = rules["quotas"]["default"], self.causes(rules, server, now, surely=True)
        if not (server.grant or server.seat):
            in_pool = sum(it.cards for it in own if it.pool == server.pool)
            over = {
                "own GPUs": sum(it.cards for it in own) > quota["gpus"],
                "pool": in_pool > quota["gpus_by_pool"][server.pool],
                "approval": rules["templates"][server.template].get("on_request"),
            }
            passed |= {limit for limit, is_over in over.items() if is_over}
        if server.team:
            held = sum(it.cards for it in others if it.team == server.team)
            passed |= {"team's GPUs"} if held > rules["teams"][server.team]["gpus"] else set()
        return passed | (
            {"own booking"} if server.seat and server.seat.by == server.user else set()
        )

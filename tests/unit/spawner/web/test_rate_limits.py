"""How much a notebook's token may ask of the hub."""

from hubslice_spawner.web.callers import CALLS, CHANGES, Callers, polling_pace, rate_of
from hubslice_spawner.web.json_handler import JsonHandler
from hubslice_spawner.web.routes import ROUTES


class Limiter:
    def __init__(self):
        self.now = 5000.0
        self.callers = Callers(lambda: self.now)

    def let_through(self, token, rate, tries):
        caller = self.callers.find(token) or self.callers.take_in(token)
        count = 0
        for _ in range(tries):
            count += self.callers.count_call(caller, rate) is None
            caller.under_way = 0
        return count


def test_a_burst_is_followed_by_a_steady_rate_that_refusals_do_not_use_up():
    limiter = Limiter()
    assert (limiter.let_through("a", CALLS, 500), limiter.let_through("a", CHANGES, 500)) == (
        100,
        30,
    )
    assert limiter.let_through("b", CALLS, 500) == 100
    limiter.now += 1
    assert (limiter.let_through("a", CALLS, 500), limiter.let_through("a", CHANGES, 500)) == (20, 0)
    limiter.now += 9
    assert (limiter.let_through("a", CALLS, 500), limiter.let_through("a", CHANGES, 500)) == (
        100,
        2,
    )


def test_silent_tokens_are_forgotten():
    limiter = Limiter()
    for token in "abc":
        limiter.let_through(token, CALLS, 1)
    for token in "ad":
        limiter.now += 400
        limiter.let_through(token, CALLS, 1)
    assert [token for token in "abcd" if limiter.callers.find(token)] == ["a", "d"]


def test_one_refusal_a_minute_is_logged():
    limiter = Limiter()
    caller, news = limiter.callers.take_in("a"), []
    for _ in range(4):
        news.append(limiter.callers.is_news(caller))
        limiter.now += 30
    assert news == [True, False, True, False]


def test_typing_into_the_form_and_reporting_are_no_changes():
    posts = ("requests/preview", "usage", "requests", "waitlist")
    assert [rate_of("POST", f"/users/ann/{path}") for path in posts] == [CALLS] * 2 + [CHANGES] * 2


def test_polls_slow_down_on_a_large_hub_unless_news_is_due():
    assert [polling_pace(servers, False, 3600) for servers in (20, 600, 10**4)] == [0, 20, 60]
    assert (polling_pace(2000, True, 3600), polling_pace(2000, False, 300)) == (0, 0)


def test_every_route_that_takes_a_token_is_limited():
    takers = [handler for _, handler, *_ in ROUTES if getattr(handler, "_accept_token_auth", False)]
    assert {handler.prepare for handler in takers} == {JsonHandler.prepare}

from dataclasses import replace

import pytest

from hubslice.advice import needs_of, smaller_template
from hubslice.display.advice import describe_advice
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.history import History
from tests.support.server_ext.fake_hub import GIB, TEMPLATES, gpu, run_of, template

SMALL, SLICE, TRAIN = TEMPLATES
TRAINING = run_of("train")
WOULD_DO = "This run peaked at 6 GiB of GPU memory. A 1g.10gb slice would do"


def sample(gpu_gib=6, cpu=0.5, gib=1):
    memory = Gauge(gpu_gib and gpu_gib * GIB, 40 * GIB)
    return Sample(Gauge(cpu), Gauge(gib and gib * GIB), gpus=(Gpu("a", "A100", "slice", memory),))


def advice(*samples, run=TRAINING, templates=TEMPLATES, limits=()):
    history = History()
    for index, each in enumerate(samples):
        history.add(600 * index, each)
    needs = needs_of(history, samples[-1].gpus, run)
    chosen = needs and smaller_template(needs, run, templates, limits)
    return chosen and describe_advice(needs, chosen, run, "")["text"]


def test_it_goes_by_the_peak_and_picks_the_least_that_would_do():
    templates = [template("mid", "Mid", 4, 16, gpu("2g.20gb", 2 / 7, 20)), *TEMPLATES]
    assert advice(sample(6), sample(1), templates=templates) == f"{WOULD_DO}, and 4 are free."
    assert "A 2g.20gb slice" in advice(sample(9), sample(1), templates=templates)


def test_an_unused_gpu():
    assert advice(sample(0.01), sample(0.01)) == (
        "This run has not used its GPU. Small would do, and 4 are free."
    )


def test_a_server_without_a_gpu():
    run, large = TRAINING | {"template": "large", "gpu": None}, template("large", "Large", 8, 32)
    idle = replace(sample(), gpus=())
    text = advice(idle, idle, run=run, templates=[large, *TEMPLATES])
    assert text == "This run peaked at 1 GiB of memory. Small would do, and 4 are free."


@pytest.mark.parametrize(
    "samples",
    [
        [sample(None), sample(None)],
        [sample(), sample(None), sample()],
        [sample(), replace(sample(), gpus=None), sample()],
        [sample(), replace(sample(), gpus=None)],
        [replace(sample(), gpus=())] * 2,
        [sample(gib=None)] * 2,
        [sample(cpu=None)] * 2,
    ],
    ids=["never read", "a gap", "a lapse", "unknown now", "unseen GPU", "no memory", "no CPU"],
)
def test_never_from_a_missing_figure(samples):
    assert advice(*samples) is None


def test_never_from_a_shared_cards_figures():
    assert (
        advice(sample(), sample(), run=TRAINING | {"gpu": gpu(None, 0.5, 16, shared=True)}) is None
    )


@pytest.mark.parametrize("busy", [sample(cpu=3), sample(gib=7), sample(9)])
def test_the_rest_of_the_template_must_do_too_with_room_to_spare(busy):
    assert advice(busy, busy) is None


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"state": "over_quota", "free": 1}, f"{WOULD_DO}, and 1 is free."),
        ({"state": "unknown", "free": None}, f"{WOULD_DO}."),
        ({"state": "scales_up", "free": 0}, f"{WOULD_DO}."),
        ({"state": "over_quota", "free": 0}, None),
        ({"state": "on_request"}, None),
        ({"state": "closed"}, None),
        ({"memory": None}, None),
        ({"gpu": gpu(None, 1 / 4, 16, shared=True)}, None),
    ],
)
def test_only_what_the_person_could_start(changes, text):
    assert advice(sample(), sample(), templates=[SMALL, SLICE | changes, TRAIN]) == text


@pytest.mark.parametrize(
    ("scope", "resource", "used", "limit", "advised"),
    [
        ("user", "slices.1g.10gb", 1, 1, False),
        ("team:another", "slices.1g.10gb", 1, 1, True),
        ("user", "gpus", 3 / 7, 1 / 7, True),
        ("user", "gpus", 3 / 7, 0, False),
        ("user", "cpu", 23, 8, False),
    ],
)
def test_the_quota_is_judged_without_the_present_server(scope, resource, used, limit, advised):
    limits = [{"scope": scope, "resource": resource, "used": used, "limit": limit}]
    assert bool(advice(sample(), sample(), limits=limits)) == advised

import pytest

from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.history import History
from hubslice.peak import recent_peak


@pytest.mark.parametrize(
    ("gpu", "sent"),
    [
        (Gpu("a", "A100", "card", Gauge(5, 9)), {"gpu_memory": 5}),
        (Gpu("a", "A100", "card", Gauge(None, 9)), {}),
        (Gpu("a", "A100", "card", Gauge(5, 9), shared=True), {}),
        (Gpu("a", "A100 (simulated)", "card", Gauge(5, 9)), {}),
    ],
)
def test_the_peak_is_of_the_last_hour_and_leaves_out_what_is_not_known(gpu, sent):
    history = History()
    for minute, used in [(0, 99), (70, 7), (71, None), (72, 3)]:
        history.add(60 * minute, Sample(memory=Gauge(used), gpus=(gpu,)))
    assert recent_peak(history, [gpu]) == {"memory": 7} | sent

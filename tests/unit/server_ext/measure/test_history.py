from hubslice.measure.history import Track


def track_of(values, step):
    track = Track()
    for index, value in enumerate(values):
        track.add(index * step, value)
    return track


def test_a_day_leaves_an_hour_in_fixed_space_and_the_runs_peak():
    day = [1] * (24 * 1800)
    day[5], day[-1790] = 9, 7
    track = track_of(day, step=2)
    assert list(track.slots["hour"]) == [7] + [1] * 59
    assert list(track.slots["recent"]) == [1] * 60
    assert track.peak == 9


def test_slow_samples_keep_the_line_to_scale():
    assert list(track_of([1, 2], step=10).slots["recent"]) == [1, 2, 2, 2, 2, 2]


def test_a_gap_makes_the_peak_unknown_but_a_late_start_does_not():
    assert track_of([None, 1, 2], step=2).peak == 2
    assert track_of([1, None, 2], step=2).peak is None

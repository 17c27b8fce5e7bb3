"""`hubslice check` warns where joining a group would take something away."""

import pytest

from hubslice_config.loading import check_catalog

TERM = "per: {start: 2027-04-12, end: 2027-07-23}"
LOWERS = "lowers this limit below the default for its members"
ZERO = "makes this budget zero outside its term for its members"


def check(default, course, staff):
    text = f"quotas:\n  default: {{{default}}}\n  groups:\n    course: {{{course}}}\n"
    return check_catalog(f"{text}    staff: {{{staff}}}\n".encode())


@pytest.mark.parametrize(
    ("default", "course", "staff", "key", "words"),
    [
        ("cpu: 8", "cpu: 2", "cpu: 32", "cpu", LOWERS),
        ("cpu: 8", "cpu: 2", "", "cpu", f"{LOWERS}, even if they are also in staff"),
        ("cpu_hours: 5, per: day", "cpu_hours: 30, per: week", "cpu_hours: 9", "cpu_hours", LOWERS),
        ("cpu_hours: 1, per: week", f"cpu_hours: 900, {TERM}", "cpu_hours: 9", "cpu_hours", ZERO),
        (
            "gpus: 0",
            "gpus: 1, slices: {1g.10gb: 1}",
            "gpus: 2",
            "slices.1g.10gb",
            "sets a limit where the default has none for its members who are also in staff",
        ),
    ],
)
def test_a_group_that_takes_away_is_warned_of(default, course, staff, key, words):
    assert list(map(str, check(default, course, staff).warnings)) == [
        f"line 4: quotas.groups.course.{key}: joining this group {words}"
    ]


@pytest.mark.parametrize(
    ("default", "course", "staff"),
    [
        ("cpu: 8", "cpu: 8", "cpu: unlimited"),
        ("cpu_hours: 7, per: week", "cpu_hours: 1, per: day", ""),
        ("cpu_hours: 0, per: week", f"cpu_hours: 9, {TERM}", ""),
        (f"cpu_hours: 5, {TERM}", "cpu_hours: 9", ""),
        ("gpus: 0", f"gpus: 1, gpu_hours: 9, {TERM}", "gpus: 2, gpu_hours: unlimited"),
    ],
)
def test_a_group_that_only_gives_is_not(default, course, staff):
    checked = check(default, course, staff)
    assert checked.errors + checked.warnings == []


@pytest.mark.parametrize(("default", "course"), [("cpu: many", "cpu: 16"), ("", "cpu_hours: 5")])
def test_an_error_brings_no_warning_with_it(default, course):
    checked = check(default, course, "")
    assert (len(checked.errors), checked.warnings) == (1, [])

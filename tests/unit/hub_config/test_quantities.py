from fractions import Fraction

import pytest

from hubslice_config.quantities import (
    GIB,
    format_bytes,
    format_cards,
    kubernetes_amount,
    parse_bytes,
    parse_cards,
    parse_cores,
)


@pytest.mark.parametrize("typed", ["8Gi", "8 GiB", "8gb", "8G", " 8192Mi ", 8 * GIB, "8.0Gi"])
def test_memory_units_are_binary(typed):
    assert parse_bytes(typed) == 8 * GIB


@pytest.mark.parametrize("typed", [2, "2m", "512m", "-1Gi", "8,5Gi", "lots", True, "1e999"])
def test_memory_that_was_surely_not_meant_is_quoted(typed):
    with pytest.raises(ValueError, match=str(typed)):
        parse_bytes(typed)


@pytest.mark.parametrize("typed", [3.5, "3500m", "3.5", "3.5 cores", "3.5 vCPU"])
def test_cores(typed):
    assert parse_cores(typed) == Fraction(7, 2)


def test_cards_are_exact():
    assert parse_cards("3/7") == Fraction(3, 7)
    assert parse_cards(0.1) == Fraction(1, 10)


@pytest.mark.parametrize(
    ("resource", "quantity", "amount"),
    [
        ("cpu", "7910m", 7910),
        ("cpu", 0.22815625, 229),
        ("limits.cpu", "1k", 1_000_000),
        ("memory", "1G", 10**9),
        ("memory", "31696348Ki", 31696348 * 1024),
        ("memory", "1e3", 1000),
        ("memory", "1E", 10**18),
        ("memory", "1500m", 2),
        ("nvidia.com/gpu", 1, 1),
    ],
)
def test_kubernetes_quantities(resource, quantity, amount):
    assert kubernetes_amount(resource, quantity) == amount


def test_formats():
    assert [format_cards(Fraction(n, 7)) for n in (0, 1, 7, 10, 70)] == [
        "0 GPUs",
        "1/7 GPU",
        "1 GPU",
        "1 3/7 GPUs",
        "10 GPUs",
    ]
    assert [format_bytes(n) for n in (0, GIB // 2, 10 * GIB)] == ["0 GiB", "512 MiB", "10 GiB"]

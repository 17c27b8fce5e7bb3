from fractions import Fraction

import pytest

from hubslice_config.gpu_facts import MODELS, find_model, mig_share, vgpu_share


@pytest.mark.parametrize("typed", ["a100-80gb", "A100 80GB", "A100-80", "NVIDIA-A100-SXM4-80GB"])
def test_a_model_is_found_as_people_and_labels_spell_it(typed):
    assert find_model(typed).name == "A100-80GB"


def test_a_name_that_two_cards_share_is_not_guessed():
    assert find_model("A100") is None


def test_a_share_depends_on_the_card():
    assert mig_share("1g.24gb", find_model("H100-NVL")) == Fraction(1, 7)
    assert mig_share("1g.24gb", find_model("RTX PRO 6000")) == Fraction(1, 4)
    assert mig_share("2g.12gb") == Fraction(1, 2)


@pytest.mark.parametrize(
    ("vgpu_type", "share"),
    [("T4-8Q", Fraction(1, 2)), ("grid_a100d-3-40c", Fraction(3, 7)), ("A100D-7-80C", 1)],
)
def test_vgpu_shares(vgpu_type, share):
    assert vgpu_share(vgpu_type) == share


@pytest.mark.parametrize("model", [m for m in MODELS if m.profiles], ids=lambda m: m.name)
def test_placements_stay_on_the_card(model):
    size = max(profile.span for profile in model.profiles.values())
    for profile in model.profiles.values():
        assert max(profile.starts) + profile.span <= size
        assert len(profile.starts) * profile.slices <= model.slices

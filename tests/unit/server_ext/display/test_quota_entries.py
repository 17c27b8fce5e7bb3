"""The notebook says which entry sets each limit."""

from hubslice.display.meters import as_text
from hubslice.display.quota import _group
from tests.support.server_ext.fake_hub import group, meter


def test_the_entry_is_the_meters_caption_and_an_older_hub_gives_none():
    older = {key: value for key, value in meter("GPUs", "0 of 1").items() if key != "set_by"}
    own = group("user", "Your quota", meter("CPU", "2 of 8", set_by="Set for group staff"), older)
    assert as_text([_group(own)], None).splitlines()[1:] == [
        "  CPU   2 of 8 (Set for group staff)",
        "  GPUs  0 of 1",
    ]

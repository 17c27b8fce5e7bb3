import pytest

from hubslice.shown_news import ShownNews


async def test_it_outlasts_a_restart(tmp_path):
    before = ShownNews(tmp_path / "new/shown.json")
    assert before.add(["a", "a"]) == ["a"]
    await before.save()
    assert ShownNews(tmp_path / "new/shown.json").add(["a", "b"]) == ["b"]


@pytest.mark.parametrize("content", [b"", b'["a', b"7", b"\xff"])
def test_a_broken_file_is_an_empty_one(tmp_path, content):
    (tmp_path / "shown.json").write_bytes(content)
    assert ShownNews(tmp_path / "shown.json").add(["a"]) == ["a"]


async def test_where_it_cannot_write_it_still_remembers(tmp_path):
    (tmp_path / "file").touch()
    news = ShownNews(tmp_path / "file/shown.json")
    news.add(["a"])
    await news.save()
    assert news.add(["a"]) == []

"""The performance page shows the GPU figures that are on record."""

from bench.gpu import table


def test_the_page_is_current():
    page = table.PAGE.read_text()
    assert "against WGSL" in page
    assert table.filled(page) == page

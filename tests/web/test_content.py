import pytest
from hypothesis import given
from hypothesis import strategies as st

from microtopics.web.content import LARGEST_PAGE, LONGEST_TEXT, read_body, read_saved


def test_menus_and_scripts_are_not_main_text():
    page = b"<title> A\n storm </title><nav>Home</nav><script>run()</script><p>Boats &amp; nets</p>"
    assert read_body(page, "text/html") == ("ok", "A storm", "Boats & nets")


def test_a_page_that_scripts_fill_in_gives_its_description():
    assert read_body(b'<meta name="Description" content="Boats"><div id="app"></div>', None).text == "Boats"


@pytest.mark.parametrize(
    ("meta", "content_type"), [("", "text/html; charset=Windows-1251"), ("<meta charset=cp1251>", None)]
)
def test_the_declared_encoding_is_used(meta, content_type):
    assert read_body(f"{meta}<p>шторм</p>".encode("cp1251"), content_type).text == "шторм"


def test_decoded_html_is_not_decoded_again():
    assert read_saved("<meta charset=cp1251><p>шторм</p>", "text/html; charset=cp1251").text == "шторм"


def test_response_heads_before_a_saved_page_give_its_status_and_type():
    moved = b"HTTP/1.1 301 Moved\r\nContent-Type: image/png\r\nLocation: /a\r\n\r\n"
    assert read_saved(moved + b"HTTP/2 200\r\nServer: x\r\n\r\n<p>Boats</p>", None) == ("ok", None, "Boats")
    assert read_saved(moved + b"HTTP/1.1 404 Gone\r\n\r\n<p>Sorry</p>", None).status == "http 404"
    assert read_saved(b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n\r\nPNG", None).status == "not text"


def test_endless_nesting_is_refused():
    assert read_body(b"<div>a" * 200, None).status == "ok"
    assert read_body(b"<div>a" * 300, None).status == "nested too deep"


def test_size_is_limited():
    assert read_body(b"a" * (LARGEST_PAGE + 1), None).status == "too large"
    assert len(read_body(b"a" * 2 * LONGEST_TEXT, "text/plain").text) == LONGEST_TEXT


@given(st.binary() | st.text(), st.none() | st.text().map("text/html; charset={}".format))
def test_any_cell_gives_a_status_that_tells_whether_there_is_content(cell, content_type):
    content = read_saved(cell, content_type)
    assert (content.status == "ok") == bool(content.title or content.text)

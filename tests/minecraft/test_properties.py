import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit._base.errors import SetupError
from toolkit._minecraft.server_folder import parse_properties


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# a=1\\\n ! b=2\n\nc=#3", {"c": "#3"}),
        ("a = 1\rb:2\r\nc\t3\nd\ne==", {"a": "1", "b": "2", "c": "3", "d": "", "e": "="}),
        ('a="b" \n', {"a": '"b" '}),
        (r"a\ b=c\=d\\\t\u00e9\ud83d\ude00\q", {"a b": "c=d\\\té😀q"}),
        ("a=1\\\n   #2\\\\\nb=3\\", {"a": "1#2\\", "b": "3"}),
        ("a=1\\\n\nb=2", {"a": "1", "b": "2"}),
        ("a=1\na=2", {"a": "2"}),
        ("a=1\x85b=2\u2028", {"a": "1\x85b=2\u2028"}),
    ],
)
def test_javas_rules(text, expected):
    assert parse_properties(text.encode()) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_file_reads_alike_however_it_was_saved(encoding):
    data = "enable-rcon=true\r\nmotd=café\r\n".encode(encoding)
    assert parse_properties(data) == {"enable-rcon": "true", "motd": "café"}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_an_encoding_that_notepad_does_not_write_is_refused(encoding):
    with pytest.raises(SetupError, match="Save it as UTF-8"):
        parse_properties("enable-rcon=true\r\nmotd=café\r\n".encode(encoding))


def test_a_line_that_powershell_appended_spoils_no_other():
    assert parse_properties(b"level-name=a\n" + "b=1\r\n".encode("utf-16-le"))["level-name"] == "a"


def test_a_bad_escape_names_its_line_and_not_the_password():
    with pytest.raises(SetupError, match="Line 2") as raised:
        parse_properties(b"a=1\nrcon.password=secret\\user")
    assert "secret" not in raised.value.message


def stored(text):
    return "".join(
        f"\\{c}" if c in "=:#!\\ " else f"\\u{ord(c):04x}" if c < " " or c == "\ufeff" else c for c in text
    )


WORDS = st.text() | st.text("=:#!\\ \t\nu")


@given(st.dictionaries(WORDS, WORDS), st.sampled_from(["\n", "\r\n", "\r"]))
def test_what_the_server_stores_is_read_back(properties, newline):
    text = newline.join(f"{stored(key)}={stored(value)}" for key, value in properties.items())
    assert parse_properties(text.encode()) == properties

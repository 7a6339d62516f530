import pytest

from threadfleet_core.markdown import code, plain, shorten


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("src/main.py (2 - 1)", "src/main.py (2 - 1)"),
        ("__init__ *a* ~~b~~ ||c|| `d`", r"\_\_init\_\_ \*a\* \~\~b\~\~ \|\|c\|\| \`d\`"),
        ("[a](https://example.com)", r"\[a\](https\://example.com)"),
        ("<@1> @everyone a@b", r"\<@1> \@everyone a@b"),
        ("# one\r\n# two", r"\# one # two"),
        ("  > quote", r"\> quote"),
        ("-# small", r"\-# small"),
        ("1. first", r"1\. first"),
        ("back\\", r"back\\"),
        ("a\u202eb\x1b", "ab"),
    ],
)
def test_plain(text, escaped):
    assert plain(text) == escaped


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("a_b  *c*", "`a_b  *c*`"),
        ("", "` `"),
        ("a\nb", "`a b`"),
        ("`a`", "`` `a` ``"),
        ("```", "`` `\u200b`\u200b` ``"),
    ],
)
def test_code(text, span):
    assert code(text) == span


def test_shorten_counts_code_points():
    assert [shorten("😀😀😀", limit) for limit in range(4)] == ["", "…", "😀…", "😀😀😀"]

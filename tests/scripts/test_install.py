"""uv installs only what pip would, and from where pip would."""

import pytest

from scripts import install


def test_pips_settings_are_handed_to_uv_with_pips_precedence(tmp_path):
    listing = f"""\
:env:.index-url='https://me:a=b@mirror.example.com/simple'
download.no-binary=':all:'
global.index-url='https://other.example.com/simple'
global.cert='/global.pem'
global.constraint='caps.txt'
global.extra-index-url='\\nhttps://extra.example.com\\n{(tmp_path / "absent").as_uri()}'
global.find-links='{tmp_path} https://example.com/wheels'
global.progress-bar='off'
install.cert='/install.pem'
"""
    assert install.for_uv(install.pip_settings(listing)) == (
        ["--constraint", "caps.txt"],
        {
            "UV_INDEX_URL": "https://me:a=b@mirror.example.com/simple",
            "UV_EXTRA_INDEX_URL": "https://extra.example.com",
            "UV_FIND_LINKS": f"{tmp_path},https://example.com/wheels",
            "UV_INDEX_STRATEGY": "unsafe-best-match",
            "SSL_CERT_FILE": "/install.pem",
        },
    )


@pytest.mark.parametrize(
    ("setting", "uv_status", "used"),
    [("retries", 0, ["uv"]), ("retries", 2, ["uv", "pip"]), ("no-binary", 0, ["pip"])],
)
def test_pip_takes_over_where_uv_fails_or_cannot_follow_it(program, tmp_path, monkeypatch, setting, uv_status, used):
    calls = tmp_path / "calls"
    pip = program("pip", f"""[ "$1" = config ] && echo "global.{setting}='1'" || echo pip >> {calls}""")
    uv = program("uv", f"echo uv >> {calls}; exit {uv_status}")
    monkeypatch.setattr(install, "PIP", (pip,))
    monkeypatch.setattr(install.sys, "executable", str(uv.with_name("python")))
    assert install.install(".") == 0
    assert calls.read_text().split() == used

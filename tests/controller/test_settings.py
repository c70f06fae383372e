import pkgutil
import sys

import pytest

from kubeproof import controller
from kubeproof.controller._settings import parse_settings


def test_by_default_it_listens_nowhere_and_when_asked_on_loopback():
    settings = parse_settings([])

    assert (settings.health_port, settings.metrics_port, settings.cert_dir) == (None, None, None)
    assert settings.host == settings.webhook_host == "127.0.0.1"
    assert (settings.selector, settings.activation_timeout) == ({}, 180)


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("--features=quota,slise", "Did you mean SLICE?"),
        ("--features=", "Choose from QUEUE"),
        ("--selector=a", "written key=value"),
        ("--selector=a=b,c", "written key=value"),
        ("--selector=a!=b", "written key=value"),
        ("--activation-timeout=nan", "positive number of seconds"),
        ("--activation-timeout=3m", "positive number of seconds"),
        ("--health-port=65536", "port from 1"),
        ("--cert-dir=nowhere", "holds no tls.crt"),
        ("--webhook-host=", "cannot be empty"),
    ],
)
def test_a_bad_option_is_named(capsys, argument, complaint):
    with pytest.raises(SystemExit, match="2"):
        parse_settings([argument])

    assert complaint in capsys.readouterr().err


def test_no_module_hides_one_of_pythons_when_the_controller_starts_in_its_own_folder():
    assert {it.name for it in pkgutil.iter_modules(controller.__path__)} & sys.stdlib_module_names == set()

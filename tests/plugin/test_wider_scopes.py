"""`kube_module` and `kube_session`."""

import pytest

FIRST_MODULE = """
    import pytest
    from kubeproof.matchers import *
    from tests.objects import config_map

    @pytest.fixture(scope="module")
    def settings(kube_module):
        return kube_module.create(config_map())

    def test_creates(settings, kube_session):
        settings.patch({"data": {"seen": "yes"}})
        kube_session.create(config_map("note", data={"namespace": settings.namespace}))

    @pytest.mark.kube_exclusive
    def test_still_has_it(settings, kube, kube_session):
        expect(settings).to(have_field("data.seen", "yes"))
        assert len({settings.namespace, kube.namespace, kube_session.namespace}) == 3
"""
SECOND_MODULE = """
    from kubeproof.matchers import *

    def test_the_first_modules_objects_are_gone(kube_session):
        namespace = kube_session.ref("ConfigMap", "note").get()["data"]["namespace"]
        expect(kube_session.ref("ConfigMap", "settings", namespace=namespace)).to(be_not_found_error())
"""


@pytest.mark.slow
def test_objects_last_as_long_as_their_fixture(guest):
    guest.implement("import time; time.sleep(120)")
    guest.write("test_1.py", FIRST_MODULE)
    guest.write("test_2.py", SECOND_MODULE)

    assert "3 passed" in guest.run("-n1", "--kube-disruptive")


@pytest.mark.slow
def test_a_crash_fails_a_test_that_uses_only_a_wider_fixture(project):
    project.implement("import os, time\nwhile not os.path.exists('poison'): time.sleep(0.01)\nos.remove('poison')")
    project.write(
        "test_it.py",
        """
        import pathlib
        from kubeproof.matchers import *

        def test_it(kube_module):
            pathlib.Path("poison").touch()
            consistently(kube_module.ref("ConfigMap", "never"), duration=30).should(be_not_found_error())
        """,
    )

    assert "The controller mine exited with status 0" in project.run(status=1)

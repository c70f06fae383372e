"""Running operators without a pytest of their own."""

from contextlib import closing, contextmanager

from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._client import Api
from kubeproof.cluster._kube.kube import Kube
from kubeproof.conformance._environment import Environment
from kubeproof.conformance._implementation import build_implementation
from tests.conformance.deployments.manifests import COMMAND, write_manifests


@contextmanager
def environment_for(spec, folder, operators, settings=None):
    """`settings` holds the keys of some operators' tables, by name."""
    tables = {operator.name: {"command": COMMAND} | (settings or {}).get(operator.name, {}) for operator in operators}
    table = {"name": "mine", "version": "1", "install": [write_manifests(folder, *operators)], "deployments": tables}
    environment = Environment(spec, build_implementation(table, source="mine.toml", folder=folder))
    try:
        yield environment
    finally:
        environment.close(patience=0)


@contextmanager
def client_for(environment):
    with closing(Api(environment.access().kubeconfig)) as api:
        scope = Scope(environment.access(), api, "questions")
        scope.add_namespace(scope.prefix)
        yield Kube(scope, api, scope.prefix)

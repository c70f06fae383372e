from ._access import RUN_LABEL as RUN_LABEL, ClusterAccess as ClusterAccess
from ._cleanup.deletion import ObjectRef as ObjectRef, remove as remove
from ._cleanup.namespace_cleaner import NamespaceCleaner as NamespaceCleaner
from ._cleanup.scope import Scope as Scope
from ._cleanup.sweep import (
    await_namespaces as await_namespaces,
    everything as everything,
    namespaces_of as namespaces_of,
    objects_by_run as objects_by_run,
    sweep as sweep,
)
from ._client import (
    REQUEST_ERRORS as REQUEST_ERRORS,
    Api as Api,
    Listing as Listing,
    Query as Query,
    Reflector as Reflector,
    Resource as Resource,
    ignoring as ignoring,
)
from ._crds import instances_of as instances_of, is_crd as is_crd, served_versions as served_versions
from ._host.certificates import IN_CLUSTER_NAMES as IN_CLUSTER_NAMES, CertificateAuthority as CertificateAuthority
from ._host.folders import locked as locked
from ._host.foreground import Exit as Exit, run_in_foreground as run_in_foreground
from ._host.ports import is_listening as is_listening, is_local as is_local, reserved_port as reserved_port
from ._host.process import Process as Process
from ._kube.service_accounts import account_kubeconfig as account_kubeconfig
from ._kubeconfig import read_current as read_current, write_kubeconfig as write_kubeconfig
from ._manifests.files import Manifest as Manifest, read_files as read_files, read_values as read_values
from ._manifests.helm import Capabilities as Capabilities, HelmRelease as HelmRelease, find_chart as find_chart
from ._manifests.kustomize import find_kustomization as find_kustomization
from ._manifests.sources import read_source as read_source
from ._polling import FINALIZER_TIMEOUT as FINALIZER_TIMEOUT, holds_within as holds_within
from ._programs.find import find_bubblewrap as find_bubblewrap, find_kubectl as find_kubectl
from ._programs.versions import DEFAULT_VERSION as DEFAULT_VERSION
from ._providers.kept import end_kept_clusters as end_kept_clusters
from ._providers.kind import as_pytest_kind_cluster as as_pytest_kind_cluster
from ._providers.provide import Cluster as Cluster, provide as provide
from ._providers.spec import ClusterSpec as ClusterSpec, check_flag as check_flag, check_version as check_version
from ._proxy import Effect as Effect, Exchange as Exchange, ProxyThread as ProxyThread, Release as Release
from ._proxy.tokens import is_proxy_token as is_proxy_token, token_acting_as as token_acting_as
from ._simulation.kubelet import report_running as report_running
from ._simulation.registry import pulling_only as pulling_only
from ._simulation.settings import check_pod_cidr as check_pod_cidr, parse_simulations as parse_simulations

from ._cleanup.deletion import CleanupWarning as CleanupWarning
from ._client import ApiError as ApiError, UnknownKind as UnknownKind
from ._errors import ClusterError as ClusterError
from ._kube.handles import Handle as Handle, Selection as Selection
from ._kube.kube import Kube as Kube
from ._manifests.sources import ManifestError as ManifestError, load_manifests as load_manifests
from ._proxy import Fault as Fault, FaultProxy as FaultProxy
from ._simulation.nodes import Nodes as Nodes
from ._start import start_cluster as start_cluster

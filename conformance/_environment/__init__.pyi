from .cluster_lock import ClusterLock as ClusterLock
from .controller import Controller as Controller
from .deployments.workload import find_workloads as find_workloads
from .environment import Environment as Environment
from .installation import read_manifests as read_manifests
from .launcher import StandbyProcess as StandbyProcess
from .leader_election import RELEASED as RELEASED
from .pool import EnvironmentPool as EnvironmentPool
from .remote_pool import PoolAddress as PoolAddress, RemotePool as RemotePool, serve_pool as serve_pool
from .secrets_and_warnings import watching_secrets_and_warnings as watching_secrets_and_warnings
from .upgrade import CrdRefused as CrdRefused
from .user_command import UserCommand as UserCommand

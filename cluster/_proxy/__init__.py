"""A proxy in front of the API server that records a controller's requests and injects faults into them."""

from kubeproof.cluster._proxy.exchange import Exchange
from kubeproof.cluster._proxy.faults import Effect, Fault, FaultNeverFired
from kubeproof.cluster._proxy.proxy import FaultProxy
from kubeproof.cluster._proxy.thread import ProxyThread
from kubeproof.cluster._proxy.watches import Release

__all__ = ["Effect", "Exchange", "Fault", "FaultNeverFired", "FaultProxy", "ProxyThread", "Release"]

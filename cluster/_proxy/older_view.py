"""Answering lists as an API server would whose cache is behind."""

from dataclasses import dataclass, field

from kubeproof.cluster._proxy.exchange import Exchange, failure

# What a server says that cannot stream lists. Clients then send a plain list.
NO_STREAMING = failure(422, "Invalid", "sendInitialEvents is forbidden for watch (kubeproof injected this fault)")


@dataclass
class OlderView:
    """Only a list with `resourceVersion=0` accepts old data. Every other read gets the present, as in Kubernetes."""

    version: str
    served: list[Exchange] = field(default_factory=list)

    def query_for(self, request: Exchange) -> dict[str, str] | None:
        """The query to send in the request's place, if it may have the older view."""
        if request.verb != "list" or request.query.get("resourceVersion") != "0":
            return None
        self.served.append(request)
        return {**request.query, "resourceVersion": self.version, "resourceVersionMatch": "Exact"}

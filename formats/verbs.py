"""The verbs that a request to the API server counts as."""

from collections.abc import Mapping


def verbs_of(verb: str, query: Mapping[str, str]) -> tuple[str, ...]:
    """A streaming list, which is a watch that begins with every existing object, is both a list and a watch."""
    is_streaming_list = verb == "watch" and query.get("sendInitialEvents", "").lower() in ("true", "1")
    return ("list", "watch") if is_streaming_list else (verb,)

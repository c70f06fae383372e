"""Watching Secrets and Warning events while a command runs, since it may delete them before it ends."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from kubeproof._formats.objects import Obj
from kubeproof._formats.redaction import remember_secret_data
from kubeproof.cluster._internal import REQUEST_ERRORS, Api, ClusterAccess, Listing, Query, Reflector


@contextmanager
def watching_secrets_and_warnings(access: ClusterAccess) -> Iterator[dict[str, Obj]]:
    """Have the Secrets masked, and give the Warning events of the block by UID."""
    warnings: dict[str, Obj] = {}
    with ExitStack() as stack:
        api = stack.enter_context(closing(Api(access.kubeconfig)))

        def watch(query: Query, see: Callable[[Obj], None], *, with_present: bool) -> None:
            def on_list(listing: Listing) -> None:
                for obj in listing.items:
                    see(obj)

            with suppress(*REQUEST_ERRORS):  # what we may not read, the command cannot print
                on_list(first := api.list(query if with_present else replace(query, fields="metadata.name=-")))
                reflector = Reflector(api, query, on_list=on_list, on_event=lambda _, it: see(it), since=first.version)
                reflector.start()
                stack.callback(reflector.stop)

        secrets, events = api.resource("Secret", "v1"), api.resource("Event", "v1")
        watch(Query(secrets), lambda it: remember_secret_data({**it, "kind": "Secret"}), with_present=access.is_ours)
        watch(
            Query(events, fields="type=Warning"),
            lambda it: warnings.update({it["metadata"]["uid"]: it}),
            with_present=False,
        )
        yield warnings

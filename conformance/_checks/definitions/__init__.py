"""The checks. A function that is decorated with `@check` in any module here is found and run.

Listing the checks imports these modules, so they leave the context and the proxy to `TYPE_CHECKING`.
"""

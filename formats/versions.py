"""The `format` number of kubeproof's own files."""


def check_format(found: object, supported: int) -> None:
    """Raise a ValueError that names the fix. Only a newer format calls for an upgrade."""
    if isinstance(found, bool) or not isinstance(found, int | float) or found % 1:
        raise ValueError(f"format is {found!r:.40}, which is not an integer; write {supported}, without quotes")
    if found > supported:
        raise ValueError(f"its format, {found}, is newer: this kubeproof reads format {supported}; upgrade kubeproof")
    if found < 1:
        raise ValueError(f"there is no format {found}; write {supported}")

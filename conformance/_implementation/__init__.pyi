from .file import (
    REFERENCE as REFERENCE,
    Implementation as Implementation,
    ImplementationError as ImplementationError,
    build_implementation as build_implementation,
    load_implementation as load_implementation,
)

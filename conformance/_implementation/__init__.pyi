from .file import (
    REFERENCE as REFERENCE,
    DeploymentSettings as DeploymentSettings,
    Implementation as Implementation,
    ImplementationError as ImplementationError,
    build_implementation as build_implementation,
    load_implementation as load_implementation,
)

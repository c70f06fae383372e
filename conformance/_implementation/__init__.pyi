from .file import (
    REFERENCE as REFERENCE,
    DeploymentSettings as DeploymentSettings,
    Implementation as Implementation,
    ImplementationError as ImplementationError,
    build_implementation as build_implementation,
    load_implementation as load_implementation,
)
from .manifests import read_install as read_install, with_crds as with_crds

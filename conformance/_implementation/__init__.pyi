from .arguments import UnreadableCommand as UnreadableCommand, container_arguments as container_arguments
from .file import (
    REFERENCE as REFERENCE,
    DeploymentSettings as DeploymentSettings,
    Implementation as Implementation,
    ImplementationError as ImplementationError,
    build_implementation as build_implementation,
    load_implementation as load_implementation,
)
from .manifests import read_install as read_install, with_crds as with_crds
from .project.detect import detect_project as detect_project
from .project.implementation_text import missing_keys as missing_keys
from .project.initialise import (
    IMPLEMENTATION_FILE as IMPLEMENTATION_FILE,
    describe_guesses as describe_guesses,
    guess_implementation as guess_implementation,
    write_files as write_files,
)
from .project.source_tree import ProjectError as ProjectError

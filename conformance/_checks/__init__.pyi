from .check import Check as Check
from .discovery import all_checks as all_checks
from .edit import Edit as Edit
from .options import (
    DEFAULT_BUDGET as DEFAULT_BUDGET,
    CheckOptions as CheckOptions,
    shortest_spelling as shortest_spelling,
)
from .runner import CheckResult as CheckResult, CheckRunner as CheckRunner
from .sample import Sample as Sample

from .claims import load_claims as load_claims
from .exit_status import ExitStatus as ExitStatus
from .folder import JSON as JSON, clear_folder as clear_folder
from .gate import Verdict as Verdict, judge as judge
from .merge import read_merged as read_merged
from .model import (
    GENERIC_CHECKS as GENERIC_CHECKS,
    Catalogue as Catalogue,
    Outcome as Outcome,
    PytestRun as PytestRun,
    Report as Report,
    ReportError as ReportError,
    TestResult as TestResult,
)
from .policy import Policy as Policy
from .publish import publish_report as publish_report
from .reader import read_result as read_result
from .requirements import (
    FILE_NAME as FILE_NAME,
    LEVELS as LEVELS,
    Feature as Feature,
    Requirement as Requirement,
    RequirementsError as RequirementsError,
    Suite as Suite,
    find_suite_folder as find_suite_folder,
    load_suite as load_suite,
)
from .shard import Shard as Shard
from .text import clip as clip, first_line as first_line, printable as printable
from .writers.document import result_entry as result_entry
from .writers.terminal import PipeConsole as PipeConsole, print_verdict as print_verdict

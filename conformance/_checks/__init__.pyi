from .check import Check as Check
from .discovery import all_checks as all_checks
from .edit import Edit as Edit
from .options import (
    DEFAULT_BUDGET as DEFAULT_BUDGET,
    QUICK_BUDGET as QUICK_BUDGET,
    CheckOptions as CheckOptions,
    shortest_spelling as shortest_spelling,
)
from .outcomes import Unjudged as Unjudged
from .parallel import ParallelChecks as ParallelChecks, default_cluster_count as default_cluster_count
from .reruns.counts import (
    FaultCounts as FaultCounts,
    describe_counts as describe_counts,
    why_nothing_is_proved as why_nothing_is_proved,
)
from .reruns.faults import PlannedFault as PlannedFault
from .reruns.injector import FaultInjector as FaultInjector
from .reruns.options import FaultOptions as FaultOptions
from .reruns.rerun import Rerun as Rerun
from .reruns.search import FaultResult as FaultResult, FaultSearch as FaultSearch
from .runner import CheckResult as CheckResult, CheckRunner as CheckRunner
from .sample import Sample as Sample
from .summary import summary_of as summary_of
from .timeouts import Clock as Clock, Pace as Pace

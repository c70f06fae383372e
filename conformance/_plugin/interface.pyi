from .checks.presenter import Presenter as Presenter
from .checks.session import CheckSession as CheckSession
from .reporting.run_suite import bundled_suite as bundled_suite, clear_report as clear_report, run_suite as run_suite
from .reporting.suites import CHECKS_FOLDER as CHECKS_FOLDER
from .signals import deferring_interrupts as deferring_interrupts, sigterm_as_interrupt as sigterm_as_interrupt

"""How many write faults run side by side."""

from unittest.mock import Mock

import pytest

from kubeproof.conformance._checks.definitions.write_faults import _batches
from kubeproof.conformance._checks.instance import WriteLog
from kubeproof.conformance._checks.phases import CREATION, DELETION


@pytest.mark.parametrize(
    ("in_creation", "in_deletion", "can_batch", "size"),
    [(3, 2, True, 40), (50, 0, True, 10), (25, 25, True, 10), (600, 0, True, 1), (3, 2, False, 1)],
)
def test_the_more_writes_the_smaller_the_batches_and_no_case_is_left_out(in_creation, in_deletion, can_batch, size):
    logs = {CREATION: WriteLog(changes=[Mock()] * in_creation), DELETION: WriteLog(changes=[Mock()] * in_deletion)}
    cases = list(range(95))

    batches = _batches(Mock(baseline=Mock(can_batch=can_batch, runs=[Mock(logs=logs)])), cases)

    assert max(map(len, batches)) == size
    assert [case for batch in batches for case in batch] == cases

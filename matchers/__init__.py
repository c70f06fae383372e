"""Matchers, `expect` and waits. They need neither pytest nor a cluster."""

from ._api_errors import (
    be_already_exists_error,
    be_api_error,
    be_bad_request_error,
    be_conflict_error,
    be_expired_error,
    be_forbidden_error,
    be_gone_error,
    be_internal_error,
    be_invalid_error,
    be_method_not_allowed_error,
    be_not_acceptable_error,
    be_not_found_error,
    be_request_entity_too_large_error,
    be_server_timeout_error,
    be_service_unavailable_error,
    be_storage_read_error,
    be_timeout_error,
    be_too_many_requests_error,
    be_unauthorized_error,
    be_unsupported_media_type_error,
)
from ._assertion import expect
from ._collections import (
    be_element_of,
    be_empty,
    consist_of,
    contain_element,
    contain_elements,
    have_each,
    have_exact_elements,
    have_len,
)
from ._compare import equal
from ._conditions import have_condition
from ._documents import match_json, match_xml, match_yaml
from ._errors import have_occurred, match_error, match_error_strictly, succeed
from ._events import have_event
from ._fields import be_absent, have_existing_field, have_field
from ._files import be_a_directory, be_a_regular_file, be_an_existing_file
from ._http import have_http_body, have_http_header_with_value, have_http_status
from ._keys import be_key_of, have_key, have_key_with_value, ignore, match_elements, match_fields, match_keys, reject
from ._logic import and_, make_matcher, not_, or_, satisfy, satisfy_all, satisfy_any, with_transform
from ._matcher import Matcher
from ._metadata import (
    be_being_deleted,
    be_controlled_by,
    be_owned_by,
    have_annotation,
    have_finalizer,
    have_label,
    have_name,
    have_namespace,
    have_phase,
)
from ._metrics import have_metric
from ._numbers import be_numerically, be_quantity, be_temporally
from ._objects import equal_object, match_object
from ._readiness import be_ready
from ._record import History, record
from ._requests import have_request
from ._settings import DEFAULT_DURATION, DEFAULT_INTERVAL, DEFAULT_TIMEOUT, configure
from ._subjects import StopTrying, TryAgainAfter, Watchable
from ._text import contain_substring, have_prefix, have_suffix, match_regexp
from ._values import be_equivalent_to, be_false, be_identical_to, be_instance_of, be_none, be_true, be_zero
from ._verdict import MatcherMisuse
from ._waits import consistently, eventually

__all__ = [
    "DEFAULT_DURATION",
    "DEFAULT_INTERVAL",
    "DEFAULT_TIMEOUT",
    "History",
    "Matcher",
    "MatcherMisuse",
    "StopTrying",
    "TryAgainAfter",
    "Watchable",
    "and_",
    "be_a_directory",
    "be_a_regular_file",
    "be_absent",
    "be_already_exists_error",
    "be_an_existing_file",
    "be_api_error",
    "be_bad_request_error",
    "be_being_deleted",
    "be_conflict_error",
    "be_controlled_by",
    "be_element_of",
    "be_empty",
    "be_equivalent_to",
    "be_expired_error",
    "be_false",
    "be_forbidden_error",
    "be_gone_error",
    "be_identical_to",
    "be_instance_of",
    "be_internal_error",
    "be_invalid_error",
    "be_key_of",
    "be_method_not_allowed_error",
    "be_none",
    "be_not_acceptable_error",
    "be_not_found_error",
    "be_numerically",
    "be_owned_by",
    "be_quantity",
    "be_ready",
    "be_request_entity_too_large_error",
    "be_server_timeout_error",
    "be_service_unavailable_error",
    "be_storage_read_error",
    "be_temporally",
    "be_timeout_error",
    "be_too_many_requests_error",
    "be_true",
    "be_unauthorized_error",
    "be_unsupported_media_type_error",
    "be_zero",
    "configure",
    "consist_of",
    "consistently",
    "contain_element",
    "contain_elements",
    "contain_substring",
    "equal",
    "equal_object",
    "eventually",
    "expect",
    "have_annotation",
    "have_condition",
    "have_each",
    "have_event",
    "have_exact_elements",
    "have_existing_field",
    "have_field",
    "have_finalizer",
    "have_http_body",
    "have_http_header_with_value",
    "have_http_status",
    "have_key",
    "have_key_with_value",
    "have_label",
    "have_len",
    "have_metric",
    "have_name",
    "have_namespace",
    "have_occurred",
    "have_phase",
    "have_prefix",
    "have_request",
    "have_suffix",
    "ignore",
    "make_matcher",
    "match_elements",
    "match_error",
    "match_error_strictly",
    "match_fields",
    "match_json",
    "match_keys",
    "match_object",
    "match_regexp",
    "match_xml",
    "match_yaml",
    "not_",
    "or_",
    "record",
    "reject",
    "satisfy",
    "satisfy_all",
    "satisfy_any",
    "succeed",
    "with_transform",
]

package telemetry

// These are the values of the metrics' labels. Each series is exported as 0 from the
// start, because Prometheus's increase() and rate() ignore a series' first value.
var (
	outcomes = []string{"answered", "relayed", "withheld", "rejected", "refused", "upstream_failed", "cancelled", "panicked"}
	skips    = []string{"too_large", "queue_full", "unreadable"}
	reasons  = []string{
		"ranked", "working_set", "kept", "grown", "no_match", "late_tools", "all_cheaper", "small_catalog", "signed_reasoning",
		"cut_to_fit", "upstream_refused", "routing_off", "history_unseen", "client_search", "search_name_taken", "routing_failed", "control",
	}
	recoveries = []string{
		"too_many_tools", "description_too_long", "missing_tool", "usage_refused", "signed_reasoning", "reasoning_dropped",
		"late_tools_refused", "insertion_dropped", "orphaned_reasoning", "withheld_call", "forgotten_call", "waited", "own_request",
		"prompt_too_long", "surplus_refused", "own_tools_routed", "repeated",
		"tool_adapted", "tool_left_out", "backend_recognised", "flattened",
	}
	faults = []string{
		"syntax", "missing", "invented", "type", "enum", "range", "pattern", "rule", "limit", "ungrounded", "markup", "unclear",
		"unknown_tool", "unknown_item",
		"ruled_out", "unverified",
	}
	mends = []string{
		"empty", "fence", "prose", "punctuation", "python", "encoding", "wrapper", "quoted", "string", "list",
		"null", "blank", "absent", "enum", "key", "strip", "name", "text",
	}
)

// otherProtocol is the label of a request on a route that has no tools.
const otherProtocol = "other"

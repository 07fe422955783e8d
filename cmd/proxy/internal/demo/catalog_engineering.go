package demo

// engineeringTools are the tools of those who build and run a company's software.
func engineeringTools() []tool {
	var (
		repo      = text("repo", "The repository, as owner/name")
		pull      = integer("pull_number", "The number of the pull request")
		branch    = text("branch", "The name of the branch")
		issue     = text("issue_key", "The key of the issue, such as WEB-142")
		project   = text("project", "The key of the project, such as WEB")
		run       = text("run_id", "The id of the pipeline run")
		namespace = text("namespace", "The Kubernetes namespace")
		workload  = text("deployment", "The name of the deployment")
		service   = text("service", "The service, as named in the service catalog")
		incident  = text("incident_id", "The id of the incident")
		database  = text("database", "The name of the database")
		bucket    = text("bucket", "The name of the storage bucket")
		object    = text("key", "The path of the object in the bucket")
		feature   = text("flag", "The key of the feature flag")
		stage     = choice("environment", "development", "staging", "production")
	)
	return []tool{
		define("git_search_code", "Search source code across repositories, and return the matching lines with their paths.", query).with(repo, text("language", "Only files in this programming language"), limit),
		define("git_read_file", "Read the contents of a file in a repository at a branch, tag or commit.", repo, text("path", "The path from the repository's root")).with(text("ref", "A branch, tag or commit")),
		define("git_list_commits", "List the commits of a branch, newest first, with author and subject.", repo).with(branch, since, limit),
		define("git_create_branch", "Create a branch from another branch or from a commit.", repo, branch).with(text("base", "Where the branch starts")),
		define("git_list_pull_requests", "List the pull requests of a repository with their review state.", repo).with(choice("state", "open", "merged", "closed"), text("author", "The author's login"), limit),
		define("git_get_diff", "Get the unified diff of a pull request.", repo, pull),
		define("git_create_pull_request", "Open a pull request that proposes to merge one branch into another.", repo, branch, title).with(body, flag("draft", "Open it as a draft"), list("reviewers", "Logins to ask for a review")),
		define("git_review_pull_request", "Approve a pull request, request changes or leave a review comment.", repo, pull, choice("verdict", "approve", "request_changes", "comment")).with(body),
		define("git_merge_pull_request", "Merge a pull request whose required checks have passed.", repo, pull).with(choice("method", "merge", "squash", "rebase")),
		define("git_create_release", "Tag a commit and publish a release with notes.", repo, text("tag", "The version, such as v1.4.0")).with(body, flag("prerelease", "Mark it as unstable")),

		define("tracker_search_issues", "Search the issue tracker by text, project, status or assignee.", query).with(project, text("assignee", "The assignee's email address"), limit),
		define("tracker_get_issue", "Get an issue with its description, status, links and comments.", issue),
		define("tracker_create_issue", "File a bug, task or story in the issue tracker.", project, title, choice("type", "bug", "task", "story")).with(body, list("labels", "Labels to attach")),
		define("tracker_assign_issue", "Assign an issue to a member of the project.", issue, person),
		define("tracker_move_issue", "Move an issue to another status of its workflow.", issue, choice("status", "todo", "in_progress", "in_review", "done")),
		define("tracker_add_comment", "Add a comment to an issue, and notify its watchers.", issue, body),
		define("tracker_get_sprint", "Get the active sprint of a project, with its goal and remaining points.", project),

		define("ci_list_runs", "List the recent pipeline runs of a repository with their results.", repo).with(branch, choice("result", "passed", "failed", "running"), limit),
		define("ci_get_job_log", "Get the output of a job in a pipeline run.", run, text("job", "The name of the job")).with(integer("tail", "Only this many last lines")),
		define("ci_start_pipeline", "Start a build pipeline on a branch.", repo, branch).with(list("variables", "Overrides, each as NAME=value")),
		define("ci_retry_run", "Run the failed jobs of a pipeline again.", run),
		define("ci_cancel_run", "Cancel a pipeline run that is queued or in progress.", run),
		define("ci_list_flaky_tests", "List the tests that both passed and failed on the same commit.", repo).with(since, limit),

		define("k8s_list_pods", "List the pods of a namespace with their phase, restarts and node.", namespace).with(text("selector", "A label selector, such as app=web")),
		define("k8s_get_pod_logs", "Get the logs of a container in a pod.", namespace, text("pod", "The name of the pod")).with(text("container", "The name of the container"), flag("previous", "Read the instance that crashed")),
		define("k8s_list_events", "List cluster events, such as evictions and failed image pulls.", namespace).with(since),
		define("k8s_scale_deployment", "Set the number of replicas of a deployment.", namespace, workload, integer("replicas", "How many pods to run")),
		define("k8s_restart_deployment", "Replace the pods of a deployment one at a time.", namespace, workload),
		define("k8s_rollback_deployment", "Roll a deployment back to an earlier revision.", namespace, workload).with(integer("revision", "The revision; the previous one by default")),
		define("k8s_drain_node", "Cordon a node and evict its pods, ahead of maintenance.", text("node", "The name of the node")).with(integer("grace_seconds", "How long each pod gets to exit")),

		define("monitor_query_metrics", "Evaluate a PromQL expression over a range of time.", text("expression", "The PromQL expression")).with(since, until),
		define("monitor_search_logs", "Search the structured logs of a service.", service, query).with(choice("level", "debug", "info", "warn", "error"), since, limit),
		define("monitor_get_trace", "Get the spans of a distributed trace with their latencies.", text("trace_id", "The id of the trace, in hexadecimal")),
		define("monitor_list_alerts", "List the alerts that are firing, with their severity.").with(service),
		define("monitor_silence_alert", "Mute an alert's notifications for a while.", text("alert", "The name of the alert"), integer("minutes", "How long to mute it")).with(reason),
		define("monitor_get_error_budget", "Get a service's availability objective, and how much of its error budget is left.", service),

		define("oncall_get_schedule", "Get the on-call rotation of a team, with its next handovers.", text("team", "The name of the team")),
		define("oncall_page", "Page the on-call engineer of a service by phone.", service, text("summary", "One line for the responder")).with(choice("urgency", "high", "low")),
		define("oncall_acknowledge_incident", "Acknowledge an incident, which stops its escalation.", incident),
		define("oncall_resolve_incident", "Mark an incident as resolved.", incident).with(text("resolution", "What fixed it")),
		define("oncall_post_status_update", "Publish an update about an incident on the public status page.", incident, body),

		define("db_list_tables", "List the tables of a database with their sizes.", database),
		define("db_describe_table", "Get the columns, indexes and constraints of a table.", database, text("table", "The name of the table")),
		define("db_run_query", "Run a read-only SQL query on a replica, and return its rows.", database, text("sql", "One SELECT statement")).with(limit),
		define("db_list_slow_queries", "List the statements that took the most time in total.", database).with(since, limit),
		define("db_create_snapshot", "Take a backup of a database.", database).with(integer("keep_days", "How long to retain it")),
		define("db_restore_snapshot", "Restore a backup into a new database.", text("snapshot_id", "The id of the snapshot"), database),

		define("cloud_list_objects", "List the objects of a storage bucket.", bucket).with(text("prefix", "Only paths that begin with this"), limit),
		define("cloud_sign_url", "Make a temporary download link for an object.", bucket, object).with(integer("minutes", "How long the link is valid")),
		define("cloud_delete_object", "Delete an object from a storage bucket for good.", bucket, object),
		define("cloud_set_dns_record", "Create or replace a DNS record.", text("host", "The full domain name"), choice("type", "A", "AAAA", "CNAME", "TXT"), text("value", "The record's data")).with(integer("ttl", "Its lifetime in caches, in seconds")),
		define("cloud_purge_cache", "Remove URLs from the cache of the CDN.", list("urls", "The URLs to purge")),
		define("cloud_rotate_secret", "Replace a secret with a new value, and revoke the old one.", text("secret", "The path of the secret"), stage),
		define("cloud_get_spend", "Get the cost of infrastructure for a period.", since).with(until, choice("group_by", "service", "team", "region")),

		define("flags_list", "List the feature flags with their state in an environment.", stage),
		define("flags_toggle", "Turn a feature flag on or off.", feature, stage, flag("enabled", "The new state")),
		define("flags_set_rollout", "Expose a feature flag to a percentage of users.", feature, stage, integer("percent", "From 0 to 100")),
	}
}

# A recording follows a CMD that daemonizes, and does not wait for anything else that CMD leaves.

SMALL=(-e cpu-clock:u --buffer 64K -o ring)

# wait_for_daemon: until the recording follows the second fork. Sets $daemon to its pid.
wait_for_daemon() {
	follows_second_fork() {
		daemon=$("$AUXTOP" status --json ring | jq .daemon_pid)
		[[ $daemon != null ]] && ! has_ended "$daemon" &&
			[[ $(cut -d' ' -f6 "/proc/$daemon/stat") != "$daemon" ]]
	}
	wait_until follows_second_fork
}

test_a_daemon_is_followed_with_its_triggers() {
	local hits status=0
	need_perf_events
	cp "$PROGRAMS/daemon" .
	start_recording "${SMALL[@]}" --trigger slow:1h:serve --trigger exit \
		--on-snapshot 'sleep 600 & exit 3' -- ./daemon
	wait_for_daemon
	assert_contains "$(<record.log)" "left the daemon daemon (pid $daemon)"
	assert_contains "$("$AUXTOP" status ring)" "follows it as pid $daemon"
	assert_equal "$(target_pid ring)" "$daemon"
	"$AUXTOP" set ring buffer=128K
	wait_until has_unsaved ring
	hits=$("$AUXTOP" status --json ring | jq '.triggers[0].hits')
	wait_until status_is ring ".triggers[0].hits > $hits and .triggers[1].hits == 0 and .exit_status == null"
	kill "$daemon"
	wait "$recorder" || status=$?
	assert_equal $status 7 "the exit status"
	assert_contains "$(<record.log)" "pid $daemon exited with 7"
	assert_contains "$(<record.log)" '--on-snapshot ended with status 3'
}

test_a_launchers_daemon_is_followed_on_request_and_outlives_the_recording() {
	local option
	need_perf_events
	for option in --follow-daemons --detach; do
		start_recording "${SMALL[@]}" $option -- sh -c '"$0"; true' "$PROGRAMS/daemon"
		wait_for_daemon
		"$AUXTOP" stop ring
		! has_ended "$daemon" || fail 'the daemon was ended'
		kill "$daemon"
	done
}

test_other_leftovers_do_not_prolong_a_recording() {
	need_perf_events
	record_briefly() { timeout 20 "$AUXTOP" record "${SMALL[@]}" "$@" >/dev/null 2>record.log; }
	record_briefly --follow-daemons -- sh -c 'sleep 600 & (sleep 600; true) &'
	assert_lacks "$(<record.log)" daemon
	assert_status 5 record_briefly --follow-daemons -- sh -c '"$0"; exit 5' "$PROGRAMS/daemon"
	record_briefly -- sh -c '"$0"; sleep 0.3' "$PROGRAMS/daemon"
	assert_contains "$(<record.log)" 'use --follow-daemons'
	record_briefly -i -- "$PROGRAMS/daemon"
	assert_contains "$(<record.log)" 'not traced because of -i'
	record_briefly --no-follow-daemons -- "$PROGRAMS/daemon"
}

test_adopted_orphans_are_reaped() {
	need_perf_events
	start_recording "${SMALL[@]}" -- sh -c '(sleep 0.1 & echo $! >new; mv new orphan); exec sleep 600'
	wait_until test -e orphan
	wait_until test ! -e "/proc/$(<orphan)"
	stop_recording
}

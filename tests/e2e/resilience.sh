# A recording stays reachable, and CMD keeps running, whatever happens around them.

SMALL=(-e cpu-clock:u --buffer 64K -o ring)

recorder_pid() {
	"$AUXTOP" status --json ring | jq .pid
}

# log_has TEXT: the recording's log has a line with that text.
log_has() {
	perl -MIO::Socket::UNIX -e '
		my $client = IO::Socket::UNIX->new(Peer => "ring/control.sock") or die $!;
		print $client "{\"command\":\"watch\"}\n";
		print <$client>' | jq -e --arg text "$1" 'any(.result.log[]; .text | contains($text))' >/dev/null
}

# relay_of PID: the process that reads the output of PID.
relay_of() {
	local pid
	for pid in $(pgrep -x cmd-output); do
		[[ ! /proc/$pid/fd/0 -ef /proc/$1/fd/1 ]] || echo "$pid"
	done
}

test_cmd_writes_on_while_auxtop_is_stopped_or_dead() {
	local pid relay
	need_perf_events
	need perl pgrep
	mkfifo gate
	"$AUXTOP" record --detach "${SMALL[@]}" -- sh -ec '
		for step in stopped dead; do
			read -r _ <gate
			seq 5000000
			touch $step
		done
		read -r _ <gate'
	pid=$(recorder_pid)
	relay=$(relay_of "$(target_pid ring)")
	kill -STOP "$pid"
	echo >gate
	wait_until test -e stopped
	"$AUXTOP" status ring >/dev/null 2>waiting &
	wait_until grep -q "suspended.*kill -CONT $pid" waiting
	kill -CONT "$pid"
	wait $!
	wait_until log_has 5000000
	kill -KILL "$pid"
	echo >gate
	wait_until test -e dead

	# 78 MB went through the relay, which neither keeps them nor looks like auxtop to pkill.
	assert_between "$(awk '/^RssAnon/ { print $2 }' "/proc/$relay/status")" 1 30000 'its memory in KB'
	assert_equal "$(tr -d '\0' <"/proc/$relay/cmdline")" cmd-output
	echo >gate
	wait_until has_ended "$relay"
}

test_stop_ends_a_recorder_whose_messages_are_not_read() {
	local pid
	need_perf_events
	mkfifo messages
	exec 7<>messages
	"$AUXTOP" record "${SMALL[@]}" -- sleep 600 2>messages &
	pid=$!
	wait_until test -S ring/control.sock
	dd if=/dev/zero of=messages bs=1 oflag=nonblock 2>/dev/null || true
	"$AUXTOP" snap ring
	"$AUXTOP" snap ring
	timeout 30 "$AUXTOP" stop ring
	wait "$pid"
}

test_a_deleted_socket_or_ring_leaves_the_recorder_reachable() {
	need_perf_events
	start_recording "${SMALL[@]}" -- sleep 600
	rm ring/control.sock
	"$AUXTOP" snap ring
	wait_until test -S ring/control.sock
	assert_equal "$(stat -c %a ring/control.sock)" 600

	mv ring moved
	is_unknown() { ! "$AUXTOP" status ring &>/dev/null; }
	wait_until is_unknown
	wait_until rm -r moved
	wait_until status_is "$PWD/./moved/" '.trouble | test("ring has been removed")'
	assert_contains "$(<record.log)" "end this recording (pid $recorder)"
	"$AUXTOP" stop moved || true
	wait_until has_ended "$recorder"
}

test_a_deleted_lock_file_admits_no_second_recorder() {
	need_perf_events
	start_recording -e cpu-clock:u --buffer 64K -o ring -- sleep 600
	rm ring/.auxtop-lock
	assert_refused 1 "in use by another auxtop, pid $recorder" 'auxtop stop' \
		"$AUXTOP" record -e cpu-clock:u -o ring -- true
	rm -f ring/.auxtop-lock
	"$AUXTOP" snap ring
	assert_equal "$(xargs printf '%s\n' <ring/.auxtop-lock | sed 's/^0*//' | xargs)" "1 $recorder" \
		'the last ID and the writer in the new lock file'
	stop_recording
	"$AUXTOP" record -q -e cpu-clock:u -o ring -- true
	"$AUXTOP" verify ring
}

test_resizes_delay_neither_status_nor_the_end() {
	local size
	need_perf_events
	start_recording "${SMALL[@]}" --keep-count 5 -- "$PROGRAMS/busy"
	for size in 64K 128K 256K; do
		while "$AUXTOP" set ring buffer=$size && "$AUXTOP" set ring buffer=512K || [[ -S ring/control.sock ]]; do
			:
		done &>/dev/null &
	done
	wait_until grep -q resize record.log
	timeout 20 "$AUXTOP" status ring
	timeout 20 "$AUXTOP" stop ring
}

test_the_snapshot_of_a_resize_leaves_room_for_the_next() {
	need_perf_events
	start_recording -e cpu-clock:u -F 10000 --call-graph dwarf,16K --buffer 16M --no-waits -o ring -- \
		sh -c 'while :; do :; done'
	wait_until status_is ring 'any(.buffers[]; .fill > 0.6)'
	# Nothing can be saved under this limit, so the queue keeps all that it gets.
	prlimit --pid "$recorder" --fsize=4096:
	"$AUXTOP" set ring buffer=256K
	assert_status 1 "$AUXTOP" snap ring
	assert_contains "$stderr" 'snapshots wait in memory'
	status_is ring '.queued == 2 and .refused == 0'
	prlimit --pid "$recorder" --fsize=unlimited:
	wait_until status_is ring '.saved == 2'
	stop_recording
}

test_an_export_never_replaces_a_rings_own_files() {
	local path before
	need_perf_events
	start_recording "${SMALL[@]}" -- "$PROGRAMS/busy"
	wait_until has_unsaved ring
	stop_recording
	"$AUXTOP" note ring 1 'keep me'
	"$AUXTOP" pin ring 1
	ln -s ring/00000001.note link
	ln -s ring/auxtop-binaries binaries
	before=$(find ring -type f -exec md5sum {} + | sort)
	assert_contains "$before" auxtop-binaries/
	for path in $(find ring -type f ! -name '*.zst') ring/00000002.pin ring/control.sock link binaries/new; do
		assert_refused 2 "ring's own files" 'outside the ring' "$AUXTOP" export ring -o "$path"
	done
	assert_equal "$(find ring -type f -exec md5sum {} + | sort)" "$before"
	"$AUXTOP" export ring -o ring/perf.data
	"$AUXTOP" export ring -o 00000001.note
}

# However the live screen ends or stops, the terminal is restored, and it never blocks auxtop.

# A small recording, so that many can run side by side.
LIVE=("$AUXTOP" -e cpu-clock:u --buffer 64K -o ring)

pane() {
	screen_tmux display -p "$1"
}

# flags_are FLAGS: a digit each for the alternate screen, the cursor, the mouse and the keypad.
flags_are() {
	[[ $(pane '#{alternate_on}#{cursor_flag}#{mouse_any_flag}#{keypad_cursor_flag}') == "$1" ]]
}

# start_shell: an interactive sh in a terminal. Sets $tty, and $modes to its settings.
start_shell() {
	need tmux
	screen_start 80x24 env PS1='ready> ' sh -i
	screen_wait '^ready>'
	tty=$(pane '#{pane_tty}')
	modes=$(stty -F "$tty" -g)
}

# start_live: the live screen, as a job of a shell. Sets $live to its pid.
start_live() {
	need_perf_events
	start_shell
	screen_keys "ulimit -c 0; ${LIVE[*]} -- $PROGRAMS/busy" Enter
	screen_wait 'q quit$'
	live=$("$AUXTOP" status ring --json | jq .pid)
	wait_until flags_are 1011
}

is_restored() {
	flags_are 0100 && [[ $(stty -F "$tty" -g) == "$modes" ]]
}

# expect_status STATUS: the job has exited with STATUS, and the shell is usable.
expect_status() {
	wait_until has_ended "$live"
	wait_until is_restored
	# shellcheck disable=SC2016 # the terminal's shell expands it
	screen_keys 'echo "status $?"' Enter
	screen_wait "status $1\$"
}

test_quitting_restores_the_terminal() {
	local key
	for key in q F10 C-c; do
		start_live
		screen_keys "$key"
		expect_status 0
	done
}

test_signals_and_stop_restore_the_terminal() {
	start_live
	kill -TERM "$live"
	expect_status 0
	start_live
	"$AUXTOP" stop ring
	expect_status 0
}

test_a_fatal_error_restores_the_terminal() {
	start_live
	kill -ABRT "$live"
	expect_status 134
	start_live
	screen_keys "C-\\"
	expect_status 131
}

test_a_refusal_leaves_the_terminal_alone() {
	start_shell
	screen_keys "$AUXTOP -e no_such_pmu// -o ring; echo ended" Enter
	screen_wait '^auxtop: .*no_such_pmu'
	screen_wait '^ended'
	is_restored
	[[ ! -e ring ]]
}

test_an_unusable_terminal_gives_cause_and_remedy() {
	local type
	assert_status 1 "${LIVE[@]}" -- touch ran </dev/null
	assert_matches "$stderr" '^auxtop: the screen needs a terminal'
	assert_matches "$stderr" "remedy: .*'auxtop record'"
	need tmux
	for type in dumb no-such-terminal ''; do
		screen_start 120x24 env TERM="$type" "${LIVE[@]}" -- touch ran
		screen_wait_exit 1
		screen_wait "^auxtop: (.*'$type'|TERM is not set)"
		screen_wait 'remedy: set TERM'
	done
	start_shell
	screen_keys "${LIVE[*]} -- touch ran &" Enter
	screen_wait 'cannot start in a background job'
	[[ ! -e ring && ! -e ran ]]
}

is_stopped() {
	grep -q '^State:.T' "/proc/$live/status"
}

test_ctrl_z_restores_the_terminal_and_records_the_gap() {
	start_live
	screen_keys C-z
	wait_until is_stopped
	wait_until is_restored
	screen_keys fg Enter
	screen_wait 'sampling$'
	screen_wait 'q quit$'
	wait_until flags_are 1011
	wait_until has_unsaved ring
	screen_keys s Tab
	screen_wait 'after a gap of [0-9]'
	screen_keys q
	expect_status 0
}

test_a_paused_recording_stays_paused_after_a_stop() {
	start_live
	screen_keys z
	screen_wait ' paused$'
	kill -TSTP "$live"
	wait_until is_stopped
	wait_until is_restored
	screen_keys fg Enter
	screen_wait 'z resume'
	screen_keys Tab
	screen_wait '\[Snapshots\]'
	status_is ring '.state == "paused"'
}

test_a_suspended_job_can_be_killed() {
	start_live
	screen_keys C-z
	wait_until is_stopped
	kill -TERM "$live"
	kill -CONT "$live"
	wait_until has_ended "$live"
	wait_until is_restored
}

test_a_background_job_records_and_leaves_the_terminal_alone() {
	start_live
	screen_keys C-z
	wait_until is_stopped
	screen_keys bg Enter
	wait_until status_is ring '.state == "tracing"'
	wait_until has_unsaved ring
	"$AUXTOP" snap ring
	is_restored
	screen_keys fg Enter
	screen_wait '#1 .* command '
	screen_keys q
	expect_status 0
}

test_a_hang_up_finishes_snapshots_and_ends() {
	local wrapper
	need tmux
	need_perf_events
	# The second time no SIGHUP reaches auxtop, and only the terminal reports the hang-up.
	for wrapper in env 'setsid -w'; do
		rm -rf ring
		# shellcheck disable=SC2086 # a command and its option
		screen_start 80x24 $wrapper "${LIVE[@]}" --level 19 -- "$PROGRAMS/busy"
		screen_wait 'q quit$'
		live=$("$AUXTOP" status ring --json | jq .pid)
		wait_until has_unsaved ring
		screen_keys s Tab
		screen_wait '\[Snapshots\]'
		screen_tmux kill-server
		wait_until has_ended "$live"
		assert_json "$("$AUXTOP" ls ring --json)" 'length >= 1'
		"$AUXTOP" verify ring
	done
}

test_a_stopped_terminal_delays_neither_capture_nor_stop() {
	start_live
	stty -F "$tty" ixon
	screen_keys C-s C-l
	wait_until has_unsaved ring
	"$AUXTOP" snap ring
	wait_until has_unsaved ring
	"$AUXTOP" snap ring
	screen_lacks '#2 '
	"$AUXTOP" stop ring
	wait_until has_ended "$live"
	assert_equal "$(stty -F "$tty" -g)" "$modes" "the terminal's modes"
}

is_full() {
	! LC_ALL=C dd if=/dev/zero of="$tty" bs=4k count=64 oflag=nonblock 2>/dev/null
}

test_a_terminal_that_reads_nothing_does_not_outlast_sigterm() {
	local server
	start_live
	server=$(pane '#{pid}')
	kill -STOP "$server"
	# shellcheck disable=SC2064 # the pid is local
	trap "kill -CONT $server" EXIT
	wait_until is_full
	wait_until has_unsaved ring
	"$AUXTOP" snap ring
	wait_until is_full
	kill -TERM "$live"
	wait_until has_ended "$live"
	kill -CONT "$server"
	expect_status 0
}

# A process's title is saved and shown. Its command line is not.

SMALL=(-e cpu-clock:u --buffer 64K -o ring)

# start_titled PROGRAM [ARG...]: sets $titled to its pid.
start_titled() {
	"$@" &
	titled=$!
	wait_for_work $titled
}

# set_title PRINTF_TEXT
set_title() {
	printf '%b' "$1" >title
	kill -USR1 "$titled"
	wait_until test ! -e title
}

# snapshot_thread: takes a snapshot, and prints the JSON of its only thread.
snapshot_thread() {
	wait_for_work "$titled"
	"$AUXTOP" report --json "$("$AUXTOP" snap ring)" | jq '.threads[0]'
}

test_titles_are_shown_as_they_change() {
	need_perf_events
	start_titled "$PROGRAMS/titled" --password hunter2
	start_recording "${SMALL[@]}" -p $titled
	assert_json "$(snapshot_thread)" '.name == "titled" and has("title") and .title == null'
	set_title 'idle'
	assert_json "$(snapshot_thread)" '.name == "titled" and .title == "idle"'
	assert_contains "$("$AUXTOP" report ring)" 'titled (idle)'
	set_title "titled: $(printf %0400d 0)"
	assert_json "$(snapshot_thread)" '.title | length == 255'
	set_title 'titled: \033[2J\xff"\n  '
	assert_json "$(snapshot_thread)" '.title | startswith("titled: \u001b[2J")'
	assert_contains "$("$AUXTOP" report ring)" '  titled: \x1b[2J\xff"\x0a'
	set_title 'titled: worker 7'
	snapshot_thread >/dev/null
	stop_recording
	assert_json "$("$AUXTOP" export --format perfetto -o - ring)" \
		'[.. | objects | select(.name == "process_name") | .args.name] | index("titled: worker 7") != null'
	assert_json "$("$AUXTOP" report --json --id 2 ring)" '.threads[0].title == "idle"'
}

test_a_process_that_has_exited_keeps_its_title() {
	need_perf_events
	start_titled "$PROGRAMS/titled"
	set_title 'titled: last words'
	start_recording "${SMALL[@]}" -Se -p $titled
	snapshot_thread >/dev/null
	wait_for_work $titled
	kill $titled
	wait "$recorder"
	assert_json "$("$AUXTOP" report --json --id 2 ring)" '.threads[0].title == "titled: last words"'
}

test_command_lines_and_unwanted_titles_are_not_saved() {
	need_perf_events
	has_no_title() {
		start_recording "${SMALL[@]}" -p $titled "$@"
		assert_json "$(snapshot_thread)" 'has("title") and .title == null'
		stop_recording
		kill $titled
	}
	mkdir 'my programs'
	cp "$PROGRAMS/titled" 'my programs'
	start_titled 'my programs/titled'
	has_no_title
	start_titled "$PROGRAMS/titled" '' ''
	has_no_title
	start_titled "$PROGRAMS/titled" .
	has_no_title
	start_titled "$PROGRAMS/titled"
	set_title 'titled: private'
	has_no_title --no-titles
}

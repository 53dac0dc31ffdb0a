# The live screen on a real recording of this machine.

# live ARG...
live() {
	need tmux
	need_perf_events
	screen_start 100x30 "$AUXTOP" "$@"
	screen_wait 'q quit$'
}

test_a_key_saves_a_snapshot_that_perf_reads() {
	need_perf
	live -- "$PROGRAMS/busy"
	screen_wait '^.{1,5}[0-9] +[█▏▎▍▌▋▊▉].* [0-9.]+[KM]/s'
	screen_keys s
	screen_wait '#1 .* key '
	screen_keys q
	screen_wait_exit 0
	screen_wait '^auxtop: saved 1 snapshot in .*auxtop-snapshots'
	zstd -qd auxtop-snapshots/00000001.data.zst -o perf.data
	assert_matches "$(perf report --stdio --no-children -g none 2>&1)" '% +busy .* busy_loop'
}

test_sampling_is_tuned_by_key() {
	live -e cpu-clock:u -F 500 --buffer 64K -o ring -- "$PROGRAMS/busy"
	screen_wait ' sampling$'
	screen_wait '^buffer 64K  snapshot 64K  rate 500 Hz '
	screen_keys + ']'
	screen_wait '^buffer 128K  snapshot 128K  rate 1000 Hz '
	screen_keys '<' m
	screen_wait '  full mode '
	wait_until status_is ring '.buffer_size == 131072 and .mode == "full"'
}

test_the_ring_is_managed_from_the_screen() {
	live -e cpu-clock:u --buffer 64K -o ring -- "$PROGRAMS/busy"
	screen_wait '[0-9][KM]/s'
	screen_keys S S S Tab
	screen_wait '^▸ #3 '
	screen_keys p n 'a note' Enter Down d y
	screen_wait 'deleted snapshot #2'
	assert_json "$("$AUXTOP" ls ring --json)" \
		'map([.id, .pinned, .note]) == [[1, false, null], [3, true, "a note"]]'
	"$AUXTOP" rm ring 1
	wait_until screen_lacks '^. #1 '
}

test_hostile_output_and_names_stay_text() {
	cp "$(command -v sh)" $'sh\e]0;x\a'
	# shellcheck disable=SC2016 # the traced shell expands it
	live -e cpu-clock:u --buffer 64K --per-thread -o ring -- ./$'sh\e]0;x\a' -c \
		'printf "\033]2;owned\007\033[2Jout\n"; echo err >&2; read -r key; echo "read $key"; exit 3'
	screen_wait 'ended \(3\)$'
	screen_wait 'sh.x1b]0;'
	screen_lacks 'owned'
	screen_keys BTab
	screen_wait 'output +.x1b]2;owned.x07.x1b\[2Jout$'
	screen_wait 'output +err$'
	screen_wait 'output +read$'
	assert_lacks "$(screen_tmux display -p '#{pane_title}')" owned
	screen_keys q
	screen_wait_exit 0
}

test_a_flood_of_output_leaves_the_screen_alive() {
	live -e cpu-clock:u --buffer 64K -o ring -- yes flood
	screen_keys BTab
	screen_wait 'output +flood$'
	screen_keys s i
	screen_wait ' snapshot  .*1'
	screen_keys q
	screen_wait_exit 0
}

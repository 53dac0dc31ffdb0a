# Mistakes that a new user makes: each gets its cause and a remedy that works.

# record_shares OPTION...: a short run into ./ring.
record_shares() {
	"$AUXTOP" record -q -e cpu-clock:u -o ring "$@" -- "$PROGRAMS/shares" 5
}

test_a_ring_that_is_not_there_has_no_recording() {
	local command
	for command in snap status pause resume stop; do
		assert_refused 1 'no recording is running on the ring nosuch' 'its -o option' \
			"$AUXTOP" "$command" nosuch
	done
	assert_refused 1 'no recording is running' 'its -o option' "$AUXTOP" set buffer=8M
}

test_a_ring_is_never_standard_output() {
	assert_refused 2 'a ring is a folder' 'auxtop export' "$AUXTOP" record -o - true
	assert_refused 2 'a ring is a folder' 'auxtop export' "$AUXTOP" import perf.data -o -
	[[ ! -e - ]] || fail 'there is a folder named -'
}

test_a_misplaced_word_is_not_run() {
	mkdir ring
	touch perf.data 3
	assert_refused 2 "'rm' is a command" "'auxtop rm'.*-- rm" "$AUXTOP" -o ring rm 3
	assert_refused 2 "'report' is a command" "'auxtop report'" "$AUXTOP" -v report ring
	assert_refused 2 "'ring' is neither" 'auxtop browse ring' "$AUXTOP" ring
	assert_refused 2 "'ring/' is neither" 'auxtop browse ring/' "$AUXTOP" ring/
	assert_refused 2 "'./perf.data' is neither" 'auxtop browse ./perf.data' "$AUXTOP" ./perf.data
	# These get as far as the screen, for which there is no terminal here.
	assert_status 1 "$AUXTOP" -o ring -- rm 3
	assert_contains "$stderr" 'auxtop record'
	assert_status 1 "$AUXTOP" -o ring true
	assert_contains "$stderr" 'auxtop record'
	assert_equal "$("$AUXTOP" --complete help rep | cut -f1 | xargs)" 'nothing report'
}

test_ids_in_the_other_commands_style_get_the_right_spelling() {
	assert_refused 1 "no file or ring '2'" 'write --id 2' "$AUXTOP" explain ring 2
	assert_refused 1 "no file or ring '#3-5'" 'write --id 3-5' "$AUXTOP" report ring '#3-5'
	assert_refused 2 "no option '--id'" 'auxtop rm DIR ID' "$AUXTOP" rm ring --id 2
}

test_the_output_of_pidof_gets_the_right_spelling() {
	assert_refused 1 "'2' looks like another ID" 'pgrep -d,' "$AUXTOP" record -p $$ 2 3
	assert_refused 2 "'1 2' is not" 'pgrep -d,' "$AUXTOP" record -p '1 2'
	assert_refused 2 "'nginx' is not" 'pgrep -d,' "$AUXTOP" record -t nginx
}

test_a_value_of_another_meaning_is_refused() {
	assert_refused 2 "'5ms' is not a time range" '-5ms,' "$AUXTOP" report ring --time 5ms
	assert_refused 2 'switch-output' 'trigger every:10s' "$AUXTOP" record --switch-output=10s true
}

test_recordings_with_other_stacks_are_not_merged() {
	local newest
	need_perf_events
	record_shares
	record_shares -F 1000
	assert_status 0 "$AUXTOP" report ring
	assert_lacks "$stderr" 'is counted'
	record_shares --call-graph dwarf
	assert_refused 1 'cannot be merged: .*different options' --recording "$AUXTOP" report ring
	newest=$("$AUXTOP" ls --json ring | jq -r '.[-1].recording')
	assert_contains "$("$AUXTOP" report ring --recording "$newest")" seventy
	"$AUXTOP" pin ring '#2'
	assert_json "$("$AUXTOP" ls --json ring)" 'map(.pinned) == [false, true, false]'
}

test_a_size_that_cannot_fit_leaves_the_buffers_alone() {
	# A user's allowance of locked memory is shared, so no other test is this user.
	local as_stranger=(setpriv --reuid 65533 --regid 65533 --clear-groups) size
	need_root
	need setpriv
	need_perf_events
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip 'needs kernel.perf_event_paranoid <= 2'
	cp "$AUXTOP" .
	chmod 777 . ..
	ulimit -l 256
	"${as_stranger[@]}" ./auxtop record -q --detach -e cpu-clock:u --per-thread -o ring -- sleep 60
	size=$("$AUXTOP" status --json ring | jq .buffer_size)
	((size < 4 << 20)) || skip 'with this many CPUs, a user may lock more than the default'
	assert_refused 1 'nothing changed: .*locked memory' 'would fit' "$AUXTOP" set ring buffer=64M
	assert_json "$("$AUXTOP" status --json ring)" ".buffer_size == $size and .saved + .queued == 0"
}

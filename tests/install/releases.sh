# This auxtop and an earlier release, built from git history, talk to each other both ways.

TIME_LIMIT=600
FIRST_RELEASE=3c13f1a

# build_release COMMIT: leaves ./release/build/auxtop.
build_release() {
	git -C "$ROOT" cat-file -e "$1" 2>/dev/null || skip "needs a clone that has commit $1"
	mkdir release
	git -C "$ROOT" archive "$1" Makefile dist scripts src | tar -x -C release
	env -u BUILD -u WERROR make -C release -j"$(nproc)" CFLAGS=-O0 &>make.log || fail "$(tail make.log)"
}

# answer_shape RING COMMAND: the path and type of every value in the recording's answer. A number
# may be unknown at times, so null counts as one.
answer_shape() {
	perl -MIO::Socket::UNIX -e 'my $socket = IO::Socket::UNIX->new("$ARGV[0]/control.sock") or die $!;
		print $socket qq({"command":"$ARGV[1]"}\n); print scalar <$socket>' "$@" |
		jq -r 'paths as $path | "\($path | map(strings) | join("/")) \(getpath($path) | type)"' |
		sed 's/ null$/ number/' | sort -u
}

# drive CLIENT RING: every command that talks to a recording, and the screen.
drive() {
	assert_json "$("$1" status --json "$2")" '.state == "tracing" and .triggers[0].hits > 0'
	assert_matches "$("$1" status "$2")" '^cpu 0 '
	assert_matches "$("$1" status --prometheus "$2")" '^auxtop_ring_files'
	assert_contains "$("$1" set "$2" buffer=1M)" 'buffer 1M'
	assert_equal "$("$1" trigger "$2" every:1h)" 2
	"$1" trigger --remove "$2" 2
	"$1" pause "$2"
	"$1" resume "$2"
	# Resizing and pausing take snapshots too, and a full queue would refuse this one.
	wait_until status_is "$2" '.queued == 0'
	[[ -f $("$1" snap "$2") ]] || fail "snap gave no file"

	screen_start 100x30 "$1" attach "$2"
	screen_wait 'cpu-clock.* snapshot mode .*gateway.* sampling$'
	screen_wait '^trigger slow:10s:on_order '
	screen_wait '^ all .* [0-9]+% .*/s '
	screen_keys +
	screen_wait '^buffer 2M  '
	screen_keys Tab Tab
	screen_wait 'saved .*\(command\)'
	"$1" stop "$2"
	screen_wait_exit 0
	assert_json "$("$1" report --json "$2" 2>/dev/null)" 'any(.functions[]; .name == "on_order")'
}

test_the_first_release_and_this_one_talk_both_ways() {
	local old=$PWD/release/build/auxtop new=$AUXTOP recorder ring command
	need_perf_events
	need git perl tmux
	build_release $FIRST_RELEASE
	for ring in old new; do
		AUXTOP=${!ring} start_recording -e cpu-clock:u --trigger slow:10s:on_order -o $ring -- \
			"$PROGRAMS/gateway"
		wait_until status_is $ring '.triggers[0].hits > 0'
	done
	for command in status watch; do
		answer_shape old $command >old.shape
		answer_shape new $command >new.shape
		assert_between "$(wc -l <old.shape)" 50 500 "keys in the answer to $command"
		assert_equal "$(comm -23 old.shape new.shape)" '' "what the answer to $command has lost"
	done
	drive "$new" old
	drive "$old" new
	share_debug_symbols
}

# The first release must neither reject nor delete the symbols that a ring keeps from a debug file.
share_debug_symbols() {
	objcopy --only-keep-debug "$PROGRAMS/shares" shares.debug
	objcopy --strip-all --add-gnu-debuglink=shares.debug "$PROGRAMS/shares" shares
	"$AUXTOP" record -q -e cpu-clock:u -o ring -- ./shares 10
	rm shares shares.debug
	release/build/auxtop record -q -e cpu-clock:u -o ring -- "$PROGRAMS/shares" 1
	release/build/auxtop verify ring
	assert_json "$(release/build/auxtop report --json ring --id 1)" '.total > 0'
	assert_json "$("$AUXTOP" report --json ring --id 1)" '.functions[0].name == "seventy"'
}

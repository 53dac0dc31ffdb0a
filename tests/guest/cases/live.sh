# SPDX-License-Identifier: GPL-2.0
# The live screen on model Intel PT, by key alone.

# check_snapshot FILE: whole cells in order, and packets that perf finds.
check_snapshot() {
	zstd -qdf "$1" -o perf.data
	assert_matches "$(cellcheck perf.data)" 'total.* new[ =]+[1-9]'
	perf script -D -i perf.data >dump 2>&1 || true
	grep -q ' PSB$' dump || fail "perf finds no PSB packet in $1: $(tail dump)"
}

test_the_screen_shows_saves_and_tunes_pt() {
	need_perf
	guest -m 2048 -b tmux <<-'END'
		# The screen shows a size as soon as it is asked for.
		all_run_at() { [ "$(grep -c "running.* size $1$" /proc/fakeaux-now)" = "$(nproc)" ]; }
		fakeaux mode=pt rate=0,16384
		screen_start 100x30 auxtop -e intel_pt//u -a --buffer 1M -o /out/ring
		screen_wait '^[^0-9]+ 0 +(░)+ +0% +no .* idle'
		screen_wait '^ +1 +(▏|▎|▍|▌|▋|▊|▉|█).*░ +[1-9][0-9]?% +no '
		screen_keys s
		screen_wait '#1 .* key '
		screen_wait '^ +1 .*% +no '
		set_parameter rate 0,2097152
		screen_wait '^ +1 +(█)+ +100% +(≥)?[0-9]+ laps? .*M/s'
		screen_keys s
		screen_wait '#2 .* key '
		screen_keys q
		screen_wait_exit 0

		set_parameter rate 65536
		screen_start 100x30 auxtop -e intel_pt//u -a --buffer 256K -o tuned
		screen_wait '^buffer 256K  snapshot 256K  sample 4K '
		screen_keys + +
		screen_wait '^buffer 1M  '
		wait_until all_run_at 1048576
		screen_keys - '<'
		screen_wait '^buffer 512K  snapshot 256K  '
		wait_until status_is tuned '.buffer_size == 524288 and .snapshot_size == 262144'
		screen_keys '>' ] m
		screen_wait '  sample mode '
		screen_wait '^buffer 512K  snapshot 512K  sample 8K  '
		wait_until status_is tuned '.mode == "sample" and .sample_size == 8192 and .snapshot_size == 524288'
		screen_keys [
		screen_wait ' sample 4K  '
		screen_keys m
		screen_wait '  full mode '
		screen_keys m
		screen_wait '  snapshot mode '
		screen_keys z
		screen_wait ' paused$'
		assert_lacks "$(cat /proc/fakeaux-now)" running
		screen_keys z
		screen_wait ' tracing$'
		assert_lacks "$(cat /proc/fakeaux-now)" stopped
		screen_keys q
		screen_wait_exit 0

		echo 0 >/proc/sys/kernel/perf_event_paranoid
		screen_start 100x30 su user -c \
			"ulimit -l 0; exec $AUXTOP -e intel_pt//u -a --buffer 64K -o limited"
		screen_wait '^buffer 64K  '
		screen_keys '=' 64M Enter
		screen_wait '^! .*64M'
		screen_wait 'would fit'
		screen_wait '^buffer 64K  '
		screen_wait '^ +1 +█.*K/s'
		wait_until all_run_at 65536
		screen_keys q
		screen_wait_exit 0
	END
	check_snapshot out/ring/00000001.data.zst
	check_snapshot out/ring/00000002.data.zst
	assert_json "$("$AUXTOP" ls out/ring --json)" \
		'map(.buffers[] | select(.cpu == 1) | .wrapped) == [false, true]'
}

# Changes to the kernel's code reach the snapshots, whoever makes them and wherever.

guests test_kernel_patches_are_recorded amd64/6.1 amd64/6.12
test_kernel_patches_are_recorded() {
	local file
	need_perf
	guest <<-'END'
		tracing=/sys/kernel/tracing
		fakeaux mode=pt rate=20000
		taskset 1 busy &
		target=$!
		# The limit leaves no room for the kernel's code, which is slow to copy.
		start_recording -e intel_pt// -p "$target" --keep 48M -o /out/ring
		taskset -p 2 $$ >/dev/null
		echo 'p:probe do_sys_openat2' >$tracing/kprobe_events
		echo 1 >$tracing/events/kprobes/enable
		mount -t debugfs none /sys/kernel/debug
		awk '/do_sys_openat2/ { print $1 }' /sys/kernel/debug/kprobes/list >/out/address
		wait_for_more 20000 0
		auxtop snap /out/ring >/dev/null
		wait_for_more 20000 0
		auxtop snap /out/ring >/dev/null
		stop_recording
		assert_lacks "$(cat record.log)" 'changed faster'
	END
	# The second snapshot's trace is newer than the changes, but needs them as much.
	for file in out/ring/0000000[12].data.zst; do
		zstd -qdf "$file" -o one.data
		perf script --no-itrace --show-text-poke-events -i one.data >records
		assert_matches "$(<records)" "TEXT_POKE +$(<out/address) .*old len 5 new len 5"
		assert_matches "$(perf report --stats --no-itrace -i one.data)" 'KSYMBOL events: +[1-9]'
	done
	assert_status 0 "$AUXTOP" report out/ring
}

# Triggers with trace hardware, and those that need tracefs.

test_fill_saves_twenty_buffers_once_each() {
	guest <<-'END'
		for mode in pt spe trbe; do
			fakeaux mode=$mode rate=393216
			on_cpu 1 start_recording -e "$(event_for $mode)" -C 1 --buffer 256K --trigger fill:50% -Se \
				-o /out/$mode
			on_cpu 0 wait-written $((20 * 262144)) 1
			assert_bytes_add_up /out/$mode exact
			stop_recording
		done
	END
	local mode
	for mode in pt spe trbe; do
		assert_json "$("$AUXTOP" ls --json "out/$mode")" \
			'(map(select(.trigger == "fill")) | length >= 20) and all(.[].buffers[]; .lost_bytes == 0)'
		"$AUXTOP" export "out/$mode" --format raw -o - 2>/dev/null | cellcheck -s - >/dev/null
	done
}

guests test_probes_and_tracepoints amd64/6.1 arm64/6.12
test_probes_and_tracepoints() {
	guest <<-'END'
		fakeaux mode=pt rate=262144
		auxtop record -e intel_pt//u --probe uprobe --trigger slow:1us:busy_loop --max-firings 1 \
			-o /out/slow -- busy 0.2
		assert_json "$(auxtop ls --json /out/slow)" 'length == 1 and
			(.[0] | .trigger == "slow" and .source == "intel_pt" and .call_ns > 1000 and .trace_bytes > 0)'

		# Only the target's, and only those that pass the filter.
		mkfifo go
		start_recording -e intel_pt//u --trigger 'tracepoint:signal:signal_generate:sig == 28' -o /out/point -- \
			sh -c 'read -r _ <go; kill -URG $$; kill -WINCH $$'
		kill -WINCH $$
		echo >go
		wait "$recorder"
		assert_json "$(auxtop ls --json /out/point)" '[.[].trigger] == ["tracepoint"]'

		for spec in stuck:1us:busy_loop between:1us:busy_loop..busy_loop; do
			auxtop record -e intel_pt//u --probe uprobe --trigger $spec --max-firings 1 -o /out/${spec%%:*} -- busy 0.2
			assert_json "$(auxtop ls --json /out/${spec%%:*})" "length == 1 and (.[0] | .trigger == \"${spec%%:*}\" and
				.source == \"intel_pt\" and .call_ns > 1000 and .trace_bytes > 0)"
		done

		echo 0 >/sys/devices/system/cpu/cpu1/online
		hold-hooks raw_syscalls/sys_enter raw_syscalls/sys_exit sched/sched_wakeup sched/sched_wakeup_new
		echo 1 >/sys/devices/system/cpu/cpu1/online
		# The shell's read polls, and the numbers of the calls differ on arm64.
		start_recording -e intel_pt//u --trigger loop:300ms --trigger runqueue:1h \
			--trigger syscall:300ms:nanosleep,clock_nanosleep -o /out/kernel -- \
			sh -c 'exec <>go; read -r -t 0.01 _; sleep 0.4; read -r -t 0.01 _; read -r _'
		wait_until status_is /out/kernel '.saved >= 2 and (.triggers | .[0].fired > 0 and .[1].hits > 0 and .[2].fired == 1)'
		stop_recording
		assert_json "$(auxtop ls --json /out/kernel)" 'all(.source == "intel_pt" and .call_ns > 300e6)'

		assert_refused 1 "rejected the filter 'colour == 1'" format \
			auxtop record --trigger 'tracepoint:signal:signal_generate:colour == 1' -- true
		assert_refused 2 'no tracepoint' "did you mean 'sched:sched_switch'" \
			auxtop record --trigger tracepoint:sched:sched_swich -- true
	END
}

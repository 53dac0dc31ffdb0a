# Waits beside hardware trace, on each kernel and architecture.

guests test_waits_are_recorded_beside_trace amd64/6.1 amd64/6.12 arm64/6.1
test_waits_are_recorded_beside_trace() {
	guest <<-'END'
		fakeaux mode=spe rate=65536
		explains_lock() {
			assert_json "$(auxtop explain --json "$1")" '.stalls[0].causes[0] |
				.kind == "lock" and .syscall == "futex" and (.stack | index("main")) and
				(.kernel_stack | index("do_futex")) and .culprits[0].thread == "holder"'
		}
		auxtop record -e arm_spe//u --trigger slow:140ms:wait_for_lock -o calm -- switch_storm 0 0 1
		explains_lock calm

		# A thread that was blocked already is read from /proc, and one CPU starts late.
		online 0
		sleep 1000 &
		sleeper=$!
		wait_until grep -q nanosleep /proc/$sleeper/stack
		start_recording -e arm_spe//u -p $sleeper -o /out/ring
		online 1
		has_stack() {
			auxtop snap /out/ring && auxtop export --waits -o waits.data /out/ring &&
				grep -q '^hrtimer_nanosleep$' waits.data
		}
		wait_until has_stack
		assert_json "$(auxtop status --json /out/ring)" '.waits == "full"'
		stop_recording
	END
}

# -G with trace hardware, on both versions of cgroups.

test_cgroups_of_both_versions_are_traced() {
	guest <<-'END'
		fakeaux mode=pt
		assert_refused 1 'is not mounted' 'mount -t cgroup2' auxtop record -G web
		"$PROGRAMS/busy" &
		outsider=$!
		for type in 'cgroup -o perf_event' cgroup2; do
			# Unmounting a version 1 hierarchy frees its controller a little later.
			wait_until sh -c '! grep -q perf_event /proc/self/cgroup'
			mount -t $type none /sys/fs/cgroup
			mkdir /sys/fs/cgroup/web
			"$PROGRAMS/busy" &
			member=$!
			start_recording -e intel_pt//u -G web --buffer 64K -o trace
			sleep 0.3
			status_is trace '[.buffers[].fill] | add == 0'
			echo $member >/sys/fs/cgroup/web/cgroup.procs
			wait_until has_unsaved trace
			stop_recording

			start_recording -e cpu-clock:u -G web --buffer 2M -o stacks --trigger slow:1h:busy_loop
			status_is stacks '.call_graph == "dwarf" and (.call_graph_reason | test("^busy "))'
			wait_until status_is stacks '.triggers[0].hits > 0'
			wait_until has_unsaved stacks 40000
			kill $member
			wait $member || true
			wait_until rmdir /sys/fs/cgroup/web
			wait "$recorder"
			assert_json "$(auxtop report --json stacks)" "[.threads[].pid] == [$member]"
			rm -r trace stacks
			sleep 0.5
			umount /sys/fs/cgroup
		done
		kill $outsider
	END
}

# The memory limit. A mistake here wakes the OOM killer, so these run only in a small guest.

test_recordings_keep_to_the_memory_limit() {
	guest -m 512 <<-'END'
		half=$(awk '/MemTotal/ { print $2 * 512 }' /proc/meminfo)
		fakeaux mode=pt rate=33554432
		threads 0 200 >ready &
		many=$!
		wait_until grep -q ready ready

		# fits RING: three copies of the buffers fit in half of the machine.
		fits() {
			status_is "$1" --argjson half "$half" '(.buffers | length) == 201 and
				.locked_bytes + 2 * ([.buffers[].size] | add) < $half'
		}
		start_recording -e cpu-clock --per-thread -p $many -o stacks
		assert_matches "$(cat record.log)" "buffers are [0-9]+K, so that 201 .* half of the machine's"
		fits stacks
		assert_status 1 auxtop set stacks buffer=4M
		assert_contains "$stderr" 'for 201 threads'
		auxtop set stacks mode=full buffer=64K
		fits stacks
		stop_recording
		start_recording -e intel_pt//u --per-thread -p $many -o trace
		fits trace
		stop_recording
		assert_refused 2 'buffer of 4M is too large' 'choose from' \
			auxtop record -e intel_pt//u --per-thread -S4M -p $many
		assert_refused 1 'even a buffer' 'first size of -m' auxtop record -e intel_pt//u -a -m 256M

		# The limit is on the parent of auxtop's cgroup.
		mount -t cgroup2 none /sys/fs/cgroup
		echo +memory >/sys/fs/cgroup/cgroup.subtree_control
		mkdir -p /sys/fs/cgroup/small/job
		echo 48M >/sys/fs/cgroup/small/memory.max
		echo $$ >/sys/fs/cgroup/small/job/cgroup.procs
		assert_refused 2 "24M, half of the cgroup's" 'choose from' \
			auxtop record -e intel_pt//u -a --buffer 16M
		start_recording -e intel_pt//u -a --whole --level 1 --keep 12M -o small
		wait-written 5000000
		for each in 1 2 3 4 5 6 7 8; do
			signal_snapshot
		done
		status_is small '.memory_limit == 24 * 1024 * 1024 and .buffer_size < 4194304'
		stop_recording
		assert_lacks "$(dmesg)" oom-killer
	END
}

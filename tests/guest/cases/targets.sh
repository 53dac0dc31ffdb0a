# perf's command lines, address filters, and what happens to the target and the CPUs meanwhile.

guests test_events_are_opened_as_perf_opens_them amd64/6.1 arm64/6.1
test_events_are_opened_as_perf_opens_them() {
	need_perf
	guest -b perf <<-'END'
		opened() {
			tail -n 1 /proc/fakeaux-events | tr ' ' '\n' |
				grep -E '^(config[12]?|period|exclude_(user|kernel))=' | xargs
		}
		same() {
			auxtop record "$@" -o ring -- true 2>log || fail "auxtop record $*: $(cat log)"
			ours=$(opened)
			perf record -N -B --no-bpf-event "$@" -o perf.data -- true 2>log || fail "perf: $(cat log)"
			assert_equal "$ours" "$(opened)" "the event for $*"
		}
		if [ "$(uname -m)" = x86_64 ]; then
			fakeaux mode=pt
			same -e intel_pt//u -m 8M,8M
			same -e intel_pt/cyc,cyc_thresh=2,noretcomp,psb_period=1,mtc=0/u -m16,16 -S1000
			same -e intel_pt/ptw,fup_on_ptw,branch=0/u --per-thread -Se
			same -e '{intel_pt//,cpu-clock}:u' --aux-sample=8192
		else
			fakeaux mode=spe
			same -e arm_spe_0/ts_enable=1,load_filter,min_latency=50,period=2048/u
			same -e arm_spe/ts_enable,jitter,event_filter=0x8/u -c 4096 -S
			fakeaux mode=etr shared=1
			same -e cs_etm/@tmc_etf0/u -C 0
			same -e cs_etm/autofdo,preset=9/u --per-thread
		fi
	END
}

test_address_filters_reach_the_driver() {
	local start size base
	read -r start size < <(nm -S "$PROGRAMS/busy" | awk '$4 == "busy_loop" { print $1, $2 }')
	guest <<-'END'
		fakeaux mode=pt
		busy=$PROGRAMS/busy
		auxtop record -e intel_pt//u --filter "filter busy_loop @$busy" -- "$busy" 0.01 2>/dev/null
		tail -n 1 /proc/fakeaux-filters >/out/symbol
		auxtop record -e intel_pt//u --filter "filter * @$busy" -- "$busy" 0.01 2>/dev/null
		tail -n 1 /proc/fakeaux-filters >/out/file
		auxtop record -e intel_pt//k --filter 'filter schedule' -C 0 --duration 1ms --keep 1M 2>/dev/null
		assert_contains "$(tail -n 1 /proc/fakeaux-filters)" \
			"start=0x$(awk '$3 == "schedule" { print $1 }' /proc/kallsyms) "
		rm -r auxtop-snapshots
		assert_refused 2 "no function 'busy_lop'" "did you mean 'busy_loop'" \
			auxtop record -e intel_pt//u --filter "filter busy_lop @$busy" -- true
		assert_refused 2 'only when it follows a process' '-p PID' \
			auxtop record -e intel_pt//u --filter "filter * @$busy" -a
		assert_refused 1 '3 address filters' 'at most 2' auxtop record -e intel_pt//u \
			--filter "filter main @$busy, filter 0x10/4 @$busy" --filter "filter 32 / 8 @$busy" -- true
	END
	field() { sed -n "s/.* $1=\([^ ]*\).*/\1/p" "out/$2"; }
	assert_equal $(($(field offset symbol))) $((16#$start)) offset
	assert_equal $(($(field size symbol))) $((16#$size)) size
	# The kernel cuts a whole file down to its executable mapping.
	assert_equal $(($(field offset file))) 0 'offset of the file'
	assert_between $(($(field start file) % 4096 + $(field size file))) 4096 "$(stat -c %s "$PROGRAMS/busy")"
	base=$(field start symbol)
	assert_equal $((base % 4096)) $((16#$start % 4096)) 'place in the page'
}

test_other_events_beside_the_trace() {
	need_perf
	guest <<-'END'
		fakeaux mode=pt rate=262144
		auxtop record -e intel_pt//u -e sched:sched_process_exec --filter 'pid > 0' -o /out/ring -- \
			sh -c 'busy 0.01; busy 0.01'
	END
	zstd -qd out/ring/00000001.data.zst -o perf.data
	assert_equal "$(perf script --no-itrace -i perf.data | grep -c 'sched_process_exec: filename=.*/busy ')" 2
}

guests test_cpus_come_and_go amd64/6.1 amd64/6.12
test_cpus_come_and_go() {
	guest <<-'END'
		fakeaux mode=pt rate=262144
		start_recording -e intel_pt//u -a -o /out/plug
		wait-written 10000 1
		online 0
		wait_until status_is /out/plug '.buffers[1].state == "offline"'
		online 1
		wait_until status_is /out/plug '.buffers[1].state == "tracing"'
		wait-written 10000 1
		# Too quick to be seen offline, but its events are dead all the same.
		online 0
		online 1
		wait_until status_is /out/plug '.buffers[1].generation == 2'
		wait-written 10000 1
		auxtop snap /out/plug
		stop_recording
		assert_json "$(auxtop ls --json /out/plug)" '[.[].trigger] == ["hotplug", "hotplug", "command"] and
			all(.[].buffers[1]; .bytes >= 10000 and .lost_bytes == 0)'

		# The largest buffer for one CPU is too large for two.
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		online 0
		as_user sh -c 'ulimit -l 4096; exec auxtop record -e intel_pt//u -o mine -- busy' 2>user.log &
		wait_until grep -q 'auxtop: recording' user.log
		online 1
		wait_until grep -q 'buffers are 2M' user.log
		as_user auxtop stop mine
	END
}

# sysfs has a CPU's folders before it lists it as online. A stale list prolongs that moment.
test_a_cpu_on_its_way_up_is_traced_when_it_arrives() {
	guest <<-'END'
		fakeaux mode=pt rate=262144
		echo 0 >first
		mount --bind first /sys/devices/system/cpu/online
		start_recording -e intel_pt//u -a -o ring
		wait_until status_is ring '.buffers[1].state == "offline"'
		# Long enough for auxtop to look at the CPUs, and to leave this one alone.
		nap 1.2
		umount -l /sys/devices/system/cpu/online
		wait_until status_is ring '.buffers[1].state == "tracing"'
		wait-written 10000 1
		stop_recording
		assert_json "$(auxtop ls --json ring)" '[.[].trigger] == ["hotplug"]'
	END
}

# More threads than the soft limit on descriptors has room for; then the target ends.
guests test_a_target_with_2000_threads amd64/6.1 amd64/6.12
test_a_target_with_2000_threads() {
	need_perf
	guest <<-'END'
		# Under emulation, opening so many events can take most of a minute.
		WAIT_LIMIT=240
		fakeaux mode=pt rate=262144
		threads 1 2000 >ready &
		target=$!
		wait_until grep -q ready ready
		wait_until has_thread $target worker-0
		ulimit -H -n 20000
		ulimit -S -n 1024
		start_recording -e intel_pt//u -p $target -o /out/many
		wait-written 10000
		kill $target
		wait "$recorder"
		assert_contains "$(cat record.log)" 'the target has ended'
	END
	zstd -qd out/many/00000001.data.zst -o many.data
	cellcheck -s many.data >/dev/null
	assert_equal "$(perf script --show-task-events -i many.data 2>/dev/null | grep -c PERF_RECORD_COMM)" 2002
}

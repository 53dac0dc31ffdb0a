# SPDX-License-Identifier: GPL-2.0
# The rig itself: the model must behave as its README says, or the other cases prove nothing.

guests test_rig_models_the_drivers amd64/6.1 amd64/6.12 arm64/6.12
test_rig_models_the_drivers() {
	guest -f "$RIG/cases/rig:/cases" <<-'END'
		run_checks /cases/drivers.sh
	END
}

guests test_rig_patches_the_scheduler_on_one_cpu amd64/6.1 arm64/6.1
test_rig_patches_the_scheduler_on_one_cpu() {
	guest -c 3 <<-'END'
		assert_contains "$(dmesg)" 'Brought up 1 node, 1 CPU'
		assert_equal "$(cat /sys/devices/system/cpu/online)" 0-2
		cd /sys/kernel/tracing
		echo 'p:patch jump_label_update key=$arg1:symbol' >kprobe_events
		echo 1 >events/kprobes/patch/enable
		echo >trace
		auxtop record -o "$SCRATCH/ring" -- true 2>/dev/null
		assert_equal "$(grep -c ' key=perf_' trace || true)" 0 'changes of code'
	END
}

test_rig_resolves_address_filters() {
	local address size
	need_perf
	printf 'int work(void) { return 0; }\nint main(void) { return work(); }\n' >filtered.c
	cc -no-pie -o filtered filtered.c
	read -r address size _ < <(nm -S filtered | grep ' work$')
	guest -b perf -b ./filtered <<-'END'
		fakeaux mode=pt
		perf record -q -N -B --no-bpf-event --per-thread -e intel_pt/cyc/u -o /out/perf.data \
			--filter 'filter work @ /usr/local/bin/filtered' filtered
		cp /proc/fakeaux-filters /proc/fakeaux-events /out/
	END
	assert_contains "$(<out/fakeaux-filters)" "$(printf 'start=%#x size=%#x' "0x$address" "0x$size")"
	assert_matches "$(<out/fakeaux-events)" \
		'^pmu=intel_pt cpu=-1 .* config=0x300e603 .* exclude_user=0 exclude_kernel=1 '
	cellcheck -s out/perf.data
	assert_matches "$(perf script -D -i out/perf.data)" 'TSC 0x'
}

guests test_rig_serves_perf_on_arm arm64/6.1
test_rig_serves_perf_on_arm() {
	need_perf
	guest -b perf <<-'END'
		record() {
			perf record -q -N -B --no-bpf-event -e "$1" -C 0,1 -o "/out/$2.data" wait-written 20000
		}
		fakeaux mode=etr shared=1 rate=100000
		record cs_etm/@tmc_etr0,autofdo,preset=9/u etm4
		assert_contains "$(cat /proc/fakeaux-events)" config2=0xa07f0d001e7a0001
		fakeaux mode=trbe rate=100000
		record cs_etm//u ete
	END
	cellcheck -s out/etm4.data
	cellcheck -s out/ete.data
	assert_matches "$(perf report -D -i out/etm4.data 2>&1)" 'TRCIDR1\s+4100f421'
	assert_matches "$(perf report -D -i out/ete.data 2>&1)" 'TRCDEVARCH\s+47715a13'
}

test_rig_cellcheck_finds_each_defect() {
	guest <<-'END'
		fakeaux mode=trbe
		auxprobe -x 'wait-written 70000' cs_etm 1 >/dev/null
		cp cpu1.aux /out/trace
		as_user touch theirs
		assert_equal "$(stat -c %u theirs)" 1000
	END
	head -c 1600 out/trace >first
	tail -c 1600 out/trace >last
	assert_status 1 cellcheck -s first first
	assert_contains "$stdout" "new=1600 dup=1600 pad=0 junk=0 breaks=0 missing=0"
	assert_status 1 cellcheck <(cat first last)
	assert_contains "$stdout" "junk=0 breaks=1 missing=$((65536 - 3200))"
	assert_status 1 cellcheck <(head -c 17 first)
	assert_contains "$stdout" "new=16 dup=0 pad=0 junk=1"
}

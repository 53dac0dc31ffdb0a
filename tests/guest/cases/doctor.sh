# doctor, and what auxtop says when the kernel refuses.

# These models write numbered cells, which are not the trace of any program, so decoding must fail.
test_selftest_of_every_model() {
	guest <<-'END'
		for model in pt:intel_pt bts:intel_bts spe:arm_spe trbe:cs_etm 'etr shared=1:cs_etm' \
			'spe name=novel:novel'; do
			# shellcheck disable=SC2086
			fakeaux mode=${model%:*}
			decode=failed exit_status=1
			[ "${model#*:}" != novel ] || decode=skipped exit_status=0
			assert_status $exit_status auxtop doctor --selftest --json
			assert_json "$stdout" --arg name "${model#*:}" --arg decode $decode '
				.sources[] | select(.name == $name) | .usable and (.selftest | length == 8 and
				all(.result == if .check == "decode" then $decode else "ok" end))'
		done

		fakeaux mode=pt
		assert_status 0 auxtop doctor
		assert_contains "$stdout" 'without -e: intel_pt'
		assert_matches "$stdout" '^  intel_pt +ready'
		assert_matches "$stdout" '^  arm_spe +absent'
		assert_contains "$stdout" psb_periods=3f
	END
}

test_selftest_passes_on_executed_trace() {
	guest -x <<-'END'
		fakeaux mode=pt executed=1
		# The self-test uses uprobes as root, and otherwise breakpoints.
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		for who in env as_user; do
			assert_status 0 $who auxtop doctor --selftest --json
			assert_json "$stdout" '.sources[] | select(.name == "intel_pt") | .selftest |
				all(.result == "ok" or .check == "per_cpu" and .result == "skipped") and
				(.[-1].detail | test("^selftest_call took .* by its own clock$"))'
		done
	END
}

test_selftest_notices_a_dead_driver() {
	guest <<-'END'
		fakeaux mode=spe rate=1048576,0
		assert_status 1 taskset 1 auxtop doctor --selftest
		assert_matches "$stdout" 'failed +per_cpu +work on CPU 1 left no trace'
		assert_contains "$stderr" 'bug report'
	END
}

test_refusals_name_cause_and_remedy() {
	guest <<-'END'
		paranoid() { echo "$1" >/proc/sys/kernel/perf_event_paranoid; }
		assert_refused 1 'hypervisor hides Intel PT' bare-metal auxtop record -e intel_pt//u
		assert_refused 1 'no arm_spe' doctor auxtop record -e arm_spe//u
		assert_refused 1 'cannot sample cycles' cpu-clock auxtop record -e cycles

		fakeaux mode=pt
		assert_refused 2 "no event or PMU 'intel-pt'" "did you mean 'intel_pt'" auxtop record -e intel-pt//u
		assert_refused 2 "no term 'cycc'" "did you mean 'cyc'" auxtop record -e intel_pt/cycc/u
		assert_refused 1 "does not support .*'pwr_evt'" "leave 'pwr_evt' out" auxtop record -e intel_pt/pwr_evt/u
		assert_refused 1 'does not support mtc_period=4' 'one of 0,3,6,9' auxtop record -e intel_pt/mtc_period=4/u

		paranoid 3
		assert_refused 1 "paranoid is 3.*Debian's" 'paranoid=2' as_user auxtop record -- true
		assert_status 1 as_user auxtop doctor --check
		assert_json "$(as_user auxtop doctor --json)" '.sources[0] |
			.present and (.usable | not) and (.obstacle.cause | test("paranoid"))'
		paranoid 4
		assert_refused 1 "paranoid is 4.*Ubuntu's" 'paranoid=2' as_user auxtop record -- true
		paranoid 2
		assert_refused 1 'may not trace whole CPUs' 'auxtop -- CMD' as_user auxtop record
		assert_refused 1 'may not record the kernel' "modifier 'u'" as_user auxtop record -e intel_pt//k -- true
		assert_refused 1 'may not trace thread 1' sudo as_user auxtop record -p 1
		assert_refused 1 'limit on locked memory' 'a buffer of 256K would fit' \
			as_user sh -c 'ulimit -l 0; auxtop record --buffer 1M -- true'

		# A named event never falls back to sampling; the default does, and says so.
		start_recording -e intel_pt//u -a -o held
		assert_refused 1 "in use by auxtop \(pid $recorder\)" 'end that recording' auxtop record -e intel_pt//u
		assert_status 0 auxtop record -o second --duration 10ms
		assert_contains "$stderr" 'sampling stacks instead, since intel_pt is in use'
		stop_recording

		fakeaux mode=spe
		assert_refused 2 'not at a frequency' '-c 1024' auxtop record -e arm_spe// -F 100
		assert_refused 1 pa_enable root as_user auxtop record -e arm_spe/pa_enable/u -- true
		fakeaux mode=bts
		assert_refused 2 'buffer of 8M is too large' 'to 4M' auxtop record -e intel_bts//u --buffer 8M
		fakeaux mode=etr shared=1 trace_ids=1
		assert_refused 2 "no CoreSight sink 'etr9'" '@tmc_etf0 @tmc_etr0' auxtop record -e cs_etm/@etr9/u
		assert_refused 1 'out of trace IDs' 'fewer CPUs' auxtop record -e cs_etm//u -a
	END
}

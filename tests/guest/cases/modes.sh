# Full mode and sample mode, and changing between them while running.

guests test_full_mode_joins_with_no_gap amd64/6.1 amd64/6.12
test_full_mode_joins_with_no_gap() {
	need_perf
	guest <<-'END'
		for mode in pt spe etr trbe bts; do
			fakeaux mode=$mode rate=1048576
			on_cpu 1 start_recording -e "$(event_for $mode)" -C 1 --mode full --buffer 1M -o /out/$mode
			wait_for_more 600000 1
			auxtop snap /out/$mode
			wait_for_more 600000 1
			assert_bytes_add_up /out/$mode exact
			stop_recording
		done

		# Two sinks and none named: nothing says which CPUs share one.
		fakeaux mode=etr shared=1 rate=262144
		mkdir sinks
		cp /sys/bus/event_source/devices/cs_etm/sinks/tmc_etr0 sinks/tmc_etr0
		cp sinks/tmc_etr0 sinks/tmc_etr1
		mount --bind sinks /sys/bus/event_source/devices/cs_etm/sinks
		start_recording -e cs_etm//u -a --mode full --buffer 2M -o /out/sinks
		wait_until test -e /out/sinks/00000001.data.zst
		stop_recording
		umount /sys/bus/event_source/devices/cs_etm/sinks
		"$AUXTOP" export /out/sinks --format raw --cpu 1 -o - | cellcheck -s - >/dev/null

		# The buffer fills while auxtop is stopped; tracing must come back, and the loss must be reported.
		for mode in pt spe; do
			fakeaux mode=$mode rate=1048576
			start_recording -e "$(event_for $mode)" -C 1 --mode full --buffer 512K -o /out/late-$mode
			kill -STOP "$recorder"
			wait_until grep -q full /proc/fakeaux
			kill -CONT "$recorder"
			wait_for_more 600000 1
			wait_until test -e /out/late-$mode/00000001.data.zst
			assert_bytes_add_up /out/late-$mode unknown
			assert_json "$(auxtop ls --json /out/late-$mode)" \
				'.[0] | .trigger == "full" and .buffers[0].flags.truncated > 0'
			stop_recording
		done
	END
	local mode
	for mode in pt spe etr trbe bts late-pt late-spe; do
		assert_json "$("$AUXTOP" ls --json "out/$mode")" \
			'length >= 2 and all(.mode == "full" and .buffers[0].repeated_bytes == 0)'
		"$AUXTOP" export "out/$mode" --format raw -o - 2>/dev/null | cellcheck -s - >/dev/null ||
			fail "$mode does not join"
		zstd -qdf "out/$mode/00000001.data.zst" -o first.data
		perf script -D -i first.data 2>&1 | grep -c 'PERF_RECORD_AUXTRACE ' >/dev/null
	done
}

test_aux_samples() {
	need_perf
	guest <<-'END'
		fakeaux mode=pt
		sample() {
			local ring=/out/$1
			shift
			on_cpu 1 assert_status 0 auxtop record -o "$ring" -C 1 --duration 150ms -F 200 "$@"
		}
		sample grouped -e '{intel_pt//u,cpu-clock}' --aux-sample
		assert_matches "$(tail -n 1 /proc/fakeaux-events)" ' config=0xe601 '
		sample ungrouped -e intel_pt//u -e cpu-clock --aux-sample=8K
		sample term -e cpu-clock/aux-sample-size=16384/ -e intel_pt//u
		sample largest -e intel_pt// --aux-sample=60K
		assert_contains "$stderr" 'attached to samples of cpu-clock'
		sample small -e intel_pt// --aux-sample=2304
		assert_contains "$stderr" 'warning: a sample of 2.3K may hold no sync point'
		sample enough -e intel_pt// --aux-sample=2312
		assert_lacks "$stderr" warning

		assert_refused 2 'cannot be used together' 'only one of' auxtop record -e intel_pt// -S --aux-sample
		assert_refused 2 'sample mode, not snapshot' '-S' \
			auxtop record -S -e intel_pt// -e cpu-clock/aux-sample-size=4096/
		assert_refused 2 'sample of 61K is too large' 60K auxtop record -e intel_pt// --aux-sample=61K
		assert_refused 2 'larger than the buffer' smaller \
			auxtop record -e intel_pt// --aux-sample=32K --buffer 16K

		# Samples wait in memory; the oldest are dropped, and none is saved twice.
		start_recording -e intel_pt// -C 1 --all-user --aux-sample=16K -F 200 --buffer 1M -o /out/queue -- \
			taskset 2 busy
		wait_until status_is /out/queue '.buffers[0].lost_bytes > 0'
		signal_snapshot
		signal_snapshot
		stop_recording
		assert_json "$(auxtop ls --json /out/queue)" '[.[].buffers[0]] |
			.[0].end as $saved | .[0].lost_bytes > 0 and .[0].bytes <= 1048576 and (.[1] |
			if .certainty != "exact" then .bytes == 0 or .start >= $saved
			else (.start // $saved) == $saved + .lost_bytes end)'

		fakeaux mode=spe
		assert_refused 2 'needs Intel PT' 'snapshot or full' auxtop record -e arm_spe// --aux-sample
	END
	local pair dump
	for pair in grouped:4096 ungrouped:8192 term:16384 largest:61440; do
		assert_json "$("$AUXTOP" ls --json "out/${pair%:*}")" '.[0].mode == "sample"'
		zstd -qdf "out/${pair%:*}/00000001.data.zst" -o sample.data
		assert_contains "$(perf evlist -v -i sample.data)" "aux_sample_size: ${pair#*:}"
		dump=$(perf script -D -i sample.data 2>&1 | grep -e 'Processor Trace data' -e ' PSB$' | sort -u)
		assert_contains "$dump" "size ${pair#*:} bytes"
		assert_contains "$dump" PSB
	done
}

test_tuning_by_set() {
	guest <<-'END'
		shows() { assert_json "$(auxtop status --json "$ring")" "$1"; }
		ring=/out/tuned
		fakeaux mode=pt rate=1048576
		start_recording -e intel_pt// -C 1 -o $ring
		wait_for_more 20000 1
		assert_status 0 auxtop set $ring 'buffer=7 MB'
		assert_contains "$stdout" 'buffer 8M'
		wait_until grep -q 'rounded up to 8M' record.log
		assert_matches "$(cat /proc/fakeaux-now)" 'running .* size 8388608'
		auxtop set $ring snapshot=1M sample=8K
		shows '.buffer_size == 8388608 and .snapshot_size == 1048576 and .sample_size == 8192 and
			.buffers[0].generation == 1'
		assert_status 1 auxtop set $ring snapshot=16M
		assert_contains "$stderr" 'the size of the buffer'
		auxtop set $ring mode=sample
		auxtop set $ring sample=16K
		shows '.mode == "sample" and .sample_size == 16384'
		auxtop set $ring mode=full
		wait_for_more 20000 1
		auxtop set $ring mode=snapshot buffer=512K
		shows '.mode == "snapshot" and .buffer_size == 524288 and .snapshot_size == 524288'
		auxtop snap $ring
		stop_recording
		assert_json "$(auxtop ls --json $ring)" '
			(.[0] | .trigger == "resize" and .trace_bytes >= 20000 and .gap_ns == 0) and
			([.[:-1], .[1:]] | transpose | all(.[0].trigger == "full" or .[1].gap_ns > 0)) and
			([.[].mode] | unique == ["full", "sample", "snapshot"])'

		# The new size fits, but for its data areas: the old one comes back, and nothing is lost on the way.
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		ring=$SCRATCH/mine
		fakeaux mode=pt rate=262144
		as_user sh -c "ulimit -l 7180; exec auxtop record -e intel_pt//u -o $ring -- busy" 2>user.log &
		wait_until grep -q 'auxtop: recording' user.log
		assert_contains "$(cat user.log)" 'buffers are 2M, the largest that the limit on locked memory'
		assert_status 1 as_user auxtop set $ring buffer=4M
		assert_matches "$stderr" 'the previous settings were restored: .*locked memory'
		assert_contains "$stderr" 'a buffer of 2M would fit'
		shows '.buffer_size == 2097152 and .state == "tracing" and .locked_bytes <= .locked_limit'
		wait-written 20000
		as_user auxtop snap $ring
		as_user auxtop stop $ring
		assert_json "$(auxtop ls --json $ring)" '.[0].trigger == "resize" and .[1].gap_ns > 0 and
			.[1].trace_bytes >= 20000'
	END
}

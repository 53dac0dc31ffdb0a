# A thread runs on while auxtop has the trace off, and decoding must show that gap.

test_own_stops_are_marked_gaps() {
	need_perf
	guest -x <<-'END'
		record_with_pauses() {
			start_recording -e "$(event_for "$1")" -p "$target" --buffer "$2" -o "/out/$1"
			for _ in 1 2 3; do
				nap 0.05
				auxtop pause "/out/$1"
				nap 0.05
				auxtop resume "/out/$1"
				nap 0.05
				auxtop snap "/out/$1" >/dev/null
			done
			stop_recording
		}
		fakeaux mode=pt executed=1
		shares 1000000 &
		target=$!
		record_with_pauses pt 32M
		fakeaux mode=bts rate=100000
		record_with_pauses bts 4M
		kill "$target"
	END
	for ring in out/pt out/bts; do
		assert_json "$("$AUXTOP" ls --json $ring)" 'all(.[].buffers[]; (.lost_bytes // 0) == 0)'
		assert_json "$("$AUXTOP" report --json $ring)" '.gaps.missing >= 1 and .gaps.bad == 0'
		"$AUXTOP" export $ring -o perf.data
		assert_matches "$(perf report --stats --no-itrace -i perf.data)" 'UNTHROTTLE events: +[1-9]'
	done
	# These functions call nothing, so a frame below one would be invented.
	"$AUXTOP" export out/pt --format folded -o folded
	assert_matches "$(<folded)" 'seventy [0-9]+$'
	assert_equal "$(grep -Ec '(seventy|twenty|ten);' folded)" 0
}

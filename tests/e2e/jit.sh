# JIT code: jitdumps, perf maps, and what the notes say without them.
# shellcheck source=tests/screen/lib.sh
. "$ROOT/tests/screen/lib.sh"

record() {
	need_perf_events
	"$AUXTOP" record -q -e cpu-clock:u --mode full -o ring "$@"
}

report() {
	"$AUXTOP" report "${1:-ring}" --json "${@:2}" 2>notes
}

# Each of jitdumper's two functions runs for half of the time.
assert_two_halves() {
	assert_json "$1" '.total as $all | [.functions[] | select(.self > 0.35 * $all).name] | sort ==
		["JS:first", "second"]'
}

test_a_jitdump_names_code_by_its_time_and_stays_in_the_ring() {
	record -- "$PROGRAMS/jitdumper"
	mkdir dumps
	mv jit-*.dump dumps
	# The shorter keys are those of debug symbols.
	cmp dumps/* ring/auxtop-binaries/by-hash/?????????????????*/elf
	assert_two_halves "$(report)"
	assert_lacks "$(<notes)" jit
	assert_equal "$("$AUXTOP" report ring --lines | grep -o 'app.js:[0-9]*' | sort -u | xargs)" \
		'app.js:1 app.js:2 app.js:3'
	assert_equal "$("$BUILD/tests/fuzz/jitdump_replay" dumps/*)" 'replayed 1'

	"$AUXTOP" export ring -o perf.data
	report perf.data >/dev/null
	assert_contains "$(<notes)" '.dump: the jitdump is empty or was not found'
	assert_two_halves "$(report perf.data --symfs dumps)"
}

has_all_its_code() {
	grep -qa second jit-*.dump
}

test_snapshots_share_what_a_growing_jitdump_had_before() {
	local id
	need_perf_events
	start_recording -e cpu-clock:u -o ring --whole -- "$PROGRAMS/jitdumper" large
	wait_until has_all_its_code
	for id in 1 2 3; do
		signal_snapshot
		wait_until test -e "ring/0000000$id.data.zst"
		printf x | tee -a jit-*.dump >/dev/null
	done
	stop_recording
	rm jit-*.dump
	assert_equal "$(find ring/auxtop-binaries/by-hash -size 2097152c | wc -l)" 2 "whole pieces"
	assert_json "$(report ring --id 2)" '[.functions[].name] | contains(["JS:first", "second"])'
	assert_json "$(report)" '[.functions[].name] | contains(["JS:first", "second"])'
	"$AUXTOP" verify ring
}

test_a_jitdump_with_another_clock_is_noted() {
	need_perf
	need_perf_events
	perf record -q -N -e cpu-clock:u -o perf.data "$PROGRAMS/jitdumper"
	assert_json "$(report perf.data)" '.functions[0].name == "second"'
	assert_contains "$(<notes)" 'perf record -k mono'
}

test_the_code_view_lists_every_copy_of_a_function() {
	need tmux
	record -- "$PROGRAMS/jitdumper"
	printf '%s\n' 'slow tier' 'fast tier' other >app.js
	screen_start 100x30 "$AUXTOP" browse ring/00000001.data.zst
	screen_wait '^hottest'
	screen_keys Tab / first Enter
	screen_wait '^▸.*JS:first'
	screen_keys a
	screen_wait 'slow tier'
	screen_wait 'fast tier'
	screen_wait ' ret'
}

test_copies_in_a_perf_map_share_a_row() {
	local address
	record -- "$PROGRAMS/jitdumper"
	address=$("$AUXTOP" export ring --format csv -o - 2>/dev/null |
		awk -F, '$7 == "JS:first" && !seen++ { print $9 }')
	address=$((address & ~4095))
	"$AUXTOP" export ring -o perf.data
	printf '%x 40 JS:*f a.js:1\n%x 40 JS:^f a.js:1\n' $address $((address + 64)) \
		>"perf-$(tr -dc 0-9 <<<"$(echo jit-*)").map"
	rm jit-*.dump
	assert_json "$(report perf.data --symfs .)" \
		'.functions[0].name == "JS:f a.js:1" and .functions[0].self > 0.9 * .total'
}

test_a_missing_map_is_noted_with_the_way_to_get_one() {
	local program name argument remedy
	while read -r program name argument remedy; do
		rm -rf ring
		cp "$PROGRAMS/$program" "$name"
		# shellcheck disable=SC2086 # a dash stands for no argument
		record -- "./$name" ${argument#-} >map
		[[ $program != jit ]] || rm "$(<map)"
		"$AUXTOP" export ring -o "$name.data"
		report "$name.data" >/dev/null
		assert_contains "$(<notes)" "$remedy"
	done <<-'END'
		jit node - the JIT map was not found; start node with --perf-basic-prof
		jit libjvm.so - the JIT map was not found; run 'jcmd PID Compiler.perfmap'
		jit libjvm.so.1 - -XX:+PreserveFramePointer
		shares python3.12 20 start Python with -X perf
	END
}

test_the_map_and_dump_of_a_container_that_has_exited_are_kept() {
	need_root
	need unshare
	unshare -mpf true || skip "namespaces are refused here"
	# The programs are opened before the new /tmp can hide them.
	record -- unshare -mpf sh -c 'mount -t tmpfs none /tmp && cd /tmp &&
		{ /dev/fd/3 stay & /dev/fd/4 stay; wait; }' 3<"$PROGRAMS/jit" 4<"$PROGRAMS/jitdumper" >/dev/null
	assert_json "$(report)" '[.functions[].name] | contains(["JS:spin app.js:1", "JS:first", "second"])'
}

test_counts_of_node_equal_those_of_perf_after_inject() {
	need node
	need_perf
	cat >app.js <<-'END'
		function sum(n) { let s = 0; for (let i = 0; i < n; i++) s = (s + i * i) % 1000003; return s; }
		function fill(n) { const a = []; for (let i = 0; i < n; i++) a.push(`${i}`); return a; }
		for (let i = 0; i < 400; i++) sum(50000), fill(5000);
	END
	record -- node --perf-prof --no-turbo-inlining app.js
	"$AUXTOP" export ring -o perf.data
	HOME=$PWD perf inject --jit -i perf.data -o injected.data
	HOME=$PWD perf script -i injected.data -G -F ip,sym,dso |
		sed -nE 's/^ *[0-9a-f]+ (.*) \(.*jitted-.*/\1/p' |
		sed -E 's/^(JS|Eval|Script|Function|LazyCompile):[~^+*]?/JS:/' | sort | uniq -c |
		sed 's/^ *//' | sort >expected
	assert_contains "$(<expected)" ' JS:sum '
	report | jq -r '.functions[] | select(.self > 0 and .name and (.object // "" | endswith(".dump"))) |
		"\(.self) \(.name)"' | sort | diff expected -
	assert_json "$(report ring --lines)" 'any(.lines[]; .line == 1 and (.file | endswith("/app.js")))'
}

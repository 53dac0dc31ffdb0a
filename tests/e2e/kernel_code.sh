# Flow through kernel code that changes during the recording. patched_kernel.c describes what happens.

# patched_kernel early|late: writes the folder of that name, as perf record --kcore does, and "truth".
patched_kernel() {
	[[ -x $BUILD/tests/decode/patched_kernel ]] || skip "needs an x86-64 host with libipt"
	mkdir -p "$1/kcore_dir"
	"$BUILD/tests/decode/patched_kernel" "$1" >truth
	mv data "$1"
	mv kcore kallsyms "$1/kcore_dir"
	: >"$1/kcore_dir/modules"
}

# "NAME=INSTRUCTIONS ... GAP=COUNT ..."
decoded() {
	"$AUXTOP" report "$1" --json 2>notes | jq -r '[.functions[] | select(.self > 0) |
		"\(.name)=\(.self)"] + [.gaps | to_entries[] | select(.value > 0) |
		"\(.key)=\(.value)"] | sort | join(" ")'
}

test_patches_to_the_kernel_apply_by_time() {
	patched_kernel late
	assert_equal "$(decoded late)" 'bpf_prog_new=2 check_key=9 ftrace_trampoline=2 slow_path=4'

	# This copy lacks the BPF program, and what it has in that place must not be used.
	patched_kernel early
	assert_equal "$(decoded early)" 'check_key=9 ftrace_trampoline=2 no_code=1 slow_path=4'
	assert_contains "$(<notes)" '[bpf]: its code was not recorded'
	assert_matches "$("$AUXTOP" export early --format csv -o - 2>/dev/null)" 'gap,bpf_prog_new'

	# perf applies only the new bytes of a change, so it needs the early copy.
	need_perf
	assert_equal "$(perf script -i early --itrace=i1i -F ip | awk 'NR <= 15 { print $1 }')" \
		"$(head -15 truth)"
}

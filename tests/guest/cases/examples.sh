# SPDX-License-Identifier: GPL-2.0
# The manual's examples that need trace hardware. tests/e2e/manual.sh runs the others.
# shellcheck source=tests/manual/lib.sh
. "$ROOT/tests/manual/lib.sh"

test_the_examples_run_on_the_model() {
	need_perf
	"$ROOT/tests/manual/list-examples" | grep -E "$NEEDS_HARDWARE" >examples
	assert_between "$(wc -l <examples)" 10 50 "the number of examples"
	guest -m 2048 -b tmux -b perf -f "$PWD/examples:/rig/examples" \
		-f "$ROOT/tests/manual/lib.sh:/rig/manual.sh" <<-'END'
		. /rig/manual.sh
		before_example() {
			case $example in
			*arm_spe*) fakeaux mode=spe rate=65536 ;;
			*cs_etm*) fakeaux mode=etr shared=1 rate=65536 ;;
			*) fakeaux mode=pt rate=65536 ;;
			esac
			# QEMU has no counters.
			example=$(echo "$example" | sed "s/-p 4121/-p $sleeper/; s/branch-misses/cpu-clock/")
		}
		sleep 1000 &
		sleeper=$!
		cp /rig/examples .
		make_example_programs
		run_examples examples
	END
}

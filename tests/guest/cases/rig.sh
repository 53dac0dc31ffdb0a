# SPDX-License-Identifier: GPL-2.0
# The rig itself: the model must behave as its README says, or the other cases prove nothing.

guests test_rig_serves_perf all
test_rig_serves_perf() {
	need_perf
	guest -b perf -b tmux -- "two words" <<-'END'
		assert_equal "$1" "two words"
		assert_equal "$(as_user id -u)" 1000
		assert_json '[1]' '.[0] == 1'
		screen_start 50x5 sh -c 'stty size; read x'
		screen_wait '^5 50'
		case $(uname -m) in
		x86_64) fakeaux mode=pt; event=intel_pt//u ;;
		*) fakeaux mode=spe; event=arm_spe_0//u ;;
		esac
		perf record -q -N -B --no-bpf-event -e $event -C 1 -o /out/perf.data sleep 0.1
	END
	cellcheck -s out/perf.data
}

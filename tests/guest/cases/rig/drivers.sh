# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The checks of test_rig_models_the_drivers, which run in the guest. Buffers are 64 KiB.

WRAP='wait-written 140000'

# Bytes that the first buffer had been given when it last stopped, for cells of $1 bytes.
written_at_stop() {
	awk -v size="$1" '$2 != "start" && $6 == 1 { bytes = $8 * size } END { print bytes }' /proc/fakeaux
}

# assert_cells FILE COUNTS: no junk and no break, and these counts.
assert_cells() {
	assert_contains "$(cellcheck "$1")" "$2 junk=0 breaks=0"
}

check_pt() {
	fakeaux mode=pt
	assert_status 0 auxprobe -c 0x400 -x "$WRAP" intel_pt 1
	assert_contains "$stdout" "offset $(($(written_at_stop 16) % 65536)) size 65536 flags 0x2"
	assert_cells cpu1.aux "new=65536 dup=0 pad=0"
	assert_matches "$(hexdump -ve '16/1 "%02x" "\n"' cpu1.aux | grep 9901020318000223$)" '^19'

	auxprobe -x "$WRAP" intel_pt 1 >/dev/null
	assert_cells cpu1.aux "new=65536 dup=0 pad=0"
	assert_equal "$(hexdump -ve '16/1 "%02x" "\n"' cpu1.aux | grep 9901020318000223$ | uniq)" \
		00000000000000009901020318000223 "the cell after a PSB, without tsc"

	assert_status 1 auxprobe -c $((7 << 24)) intel_pt 1
	assert_contains "$stderr" "Invalid argument"
}

check_full_buffers_stop() {
	for pair in pt:intel_pt spe:arm_spe_0 trbe:cs_etm bts:intel_bts; do
		fakeaux "mode=${pair%:*}"
		assert_status 0 auxprobe -w -x 'until grep -q full /proc/fakeaux; do :; done' \
			"${pair#*:}" 1
		assert_matches "$stdout" 'size 0 flags 0x1$'
		cellcheck -s cpu1.aux
	done
}

check_bts() {
	fakeaux mode=bts
	assert_status 0 auxprobe -x "$WRAP" intel_bts 1
	assert_contains "$stdout" "offset $(($(written_at_stop 24) % 65520)) size 65536"
	assert_cells cpu1.aux "new=65520 dup=0 pad=16"
	assert_status 1 auxprobe -m 8192 intel_bts 1
	assert_contains "$stderr" "Cannot allocate memory"
}

check_loops() {
	fakeaux mode=bts loop=1
	auxprobe -x "$WRAP" intel_bts 1 >/dev/null
	assert_contains "$(cellcheck cpu1.aux)" "junk=0 breaks=0 loop=65520"
	fakeaux mode=pt loop=1
	auxprobe -c 0x400 -x "$WRAP" intel_pt 1 >/dev/null
	assert_contains "$(cellcheck cpu1.aux)" "junk=0 breaks=0 loop=65536"
}

check_spe() {
	fakeaux mode=spe cpumasks=0:1 collide_cpu=1
	assert_equal "$(cat /sys/bus/event_source/devices/arm_spe_1/cpumask)" 1
	assert_status 1 auxprobe arm_spe_0 1
	assert_contains "$stderr" "No such file"
	assert_status 0 auxprobe -x "$WRAP" arm_spe_1 1
	assert_contains "$stdout" "offset 65536 size 32768 flags 0x2"
	assert_equal "$(echo "$stdout" | grep -c 'flags 0xa')" 1 "number of collisions"
	cellcheck -s cpu1.aux

	fakeaux mode=spe rate=100000 truncate_cpu=1
	assert_status 0 auxprobe -x 'until grep -q fault /proc/fakeaux; do :; done' arm_spe_0 1
	assert_contains "$stdout" "size $(($(written_at_stop 16) + 5)) flags 0x7"
	assert_status 1 cellcheck cpu1.aux
	assert_contains "$stdout" " junk=5 "
}

check_trbe() {
	fakeaux mode=trbe first_trace_id=3
	assert_status 0 auxprobe -x "$WRAP" cs_etm 1
	assert_contains "$stdout" "offset 131072 size 65536 flags 0x10a"
	assert_contains "$stdout" "head $(written_at_stop 16)"
	case $(uname -r) in
	6.1.*) assert_lacks "$stdout" hw_id ;;
	*) assert_equal "$(echo "$stdout" | grep hw_id)" "cpu 1 hw_id 0x100001e7b000205" ;;
	esac
	assert_cells cpu1.aux "new=65536 dup=0 pad=0"
}

check_trbe_errata() {
	fakeaux mode=trbe errata=1
	assert_status 0 auxprobe -x 'until grep -q full /proc/fakeaux; do :; done' cs_etm 1
	assert_contains "$stdout" "offset 61440 size 61440 flags 0x10a"
	assert_contains "$stdout" "offset 61440 size 0 flags 0x3"
}

check_private_sinks() {
	fakeaux mode=etr
	assert_equal "$(cd /sys/bus/event_source/devices/cs_etm/sinks && echo ./*)" "./tmc_etr0 ./tmc_etr1"
	auxprobe -x 'wait-written 1100000 0 && wait-written 1100000 1' -m 1024 cs_etm 0 1 >/dev/null
	assert_cells cpu0.aux "new=1048560 dup=0 pad=16"
	assert_cells cpu1.aux "new=1048560 dup=0 pad=16"
}

check_shared_sinks() {
	local etf
	fakeaux mode=etr shared=1
	assert_status 0 auxprobe -m 1024 -x 'wait-written 1100000' cs_etm 1 0
	assert_contains "$stdout" "cpu 1 head 0"
	assert_contains "$stdout" "cpu 0 head 1048576"
	assert_cells cpu0.aux "new=1048560 dup=0 pad=16"
	assert_equal "$(grep -c 'start cpu . buf 1 ' /proc/fakeaux)" 2 "number of writers"

	etf=$(cat /sys/bus/event_source/devices/cs_etm/sinks/tmc_etf0)
	assert_status 0 auxprobe -m 1024 -2 "$etf" -x "$WRAP" cs_etm 0 1
	assert_contains "$stdout" "cpu 1 head 65536"
	assert_status 0 auxprobe -2 12345 -x 'cat /proc/fakeaux-now' cs_etm 0
	assert_matches "$stdout" ' running .* size 1048576$'
}

check_coresight_refusals() {
	fakeaux mode=etf
	assert_status 0 auxprobe -x 'auxprobe cs_etm 1' cs_etm 0
	assert_contains "$stdout" "cpu 1 aux offset 0 size 0 flags 0x3"
	assert_status 0 auxprobe -c 10 -2 0xa07f0d0000000000 cs_etm 0
	assert_contains "$stdout" "size 0 flags 0x3"
	assert_status 1 auxprobe -2 $((1 << 32)) cs_etm 0
	set_parameter trace_ids 1
	assert_status 1 auxprobe cs_etm 0 1
	assert_contains "$stderr" "AUX mmap on cpu 1: Cannot allocate memory"
	set_parameter busy 1
	assert_status 0 auxprobe cs_etm 1
	assert_contains "$stdout" "size 0 flags 0x3"
}

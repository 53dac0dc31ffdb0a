# SPDX-License-Identifier: GPL-2.0
# The ring with a real kernel under it: every source and mode, perf's own snapshots, a full disk.

# check_ring NAME PACKET [EXPORT_OPTION...]: perf reads each file and their merger, and lists PACKET.
check_ring() {
	local file
	"$AUXTOP" verify "out/$1"
	for file in "out/$1"/*.data.zst; do
		zstd -qdf "$file" -o one.data
		perf script -i one.data >/dev/null
	done
	"$AUXTOP" export "out/$1" -o all.data
	perf script -D -i all.data >dump 2>complaints
	assert_lacks "$(<complaints)" "Couldn't find"
	assert_lacks "$(<complaints)" "failed to process"
	grep -qE "$2" dump || fail "perf lists no '$2' in $1"
	(($# > 2)) || return 0
	cellcheck -s all.data
	assert_status 0 "$AUXTOP" export "out/$1" --format raw "${@:3}" -o raw
	assert_matches "$stderr" 'gap at byte [0-9]+: tracing was restarted'
	assert_matches "$(cellcheck raw || true)" '^total .* new=[1-9].* dup=0 .* junk=0 breaks=1 missing=0$'
}

# kept_byte FOLDER SYMBOL: the first byte of a kernel function, in a ring's copy of the kernel.
kept_byte() {
	local address offset start size
	address=0x$(awk -v name="$2" '$3 == name { print $1 }' "$1/kallsyms")
	readelf -lW "$1/kcore" | grep LOAD | while read -r _ offset start _ size _; do
		((address < start || address >= start + size)) ||
			od -An -tx1 -N1 -j $((offset + address - start)) "$1/kcore"
	done
}

test_perf_reads_every_source_and_mode() {
	local kept
	need_perf
	guest <<-'END'
		# take NAME 'MODULE PARAMETERS' OPTION...: three snapshots, with a resize among them.
		take() {
			local ring="/out/$1"
			# shellcheck disable=SC2086
			fakeaux rate=200000 $2
			shift 2
			start_recording -o "$ring" "$@"
			wait-written "${first:-20000}"
			auxtop snap "$ring" >/dev/null
			wait-written "$(awk '$10 > most { most = $10 } END { print most + 20000 }' /proc/fakeaux-now)"
			auxtop set "$ring" buffer=1M >/dev/null
			wait-written 20000
			auxtop snap "$ring" >/dev/null
			stop_recording
		}
		taskset 2 "$PROGRAMS/busy" &
		echo $! >/out/pid
		# Beside this much trace, the kernel is read twice.
		first=600000 take pt mode=pt -e intel_pt// -a
		unset first
		take pt-thread mode=pt -e intel_pt//u --per-thread -p "$(cat /out/pid)"
		take pt-full mode=pt -e intel_pt// -p "$(cat /out/pid)" --mode full --keep 48M
		assert_contains "$(cat record.log)" "the kernel's code: it does not fit"
		take pt-sample mode=pt -e '{intel_pt//u,cpu-clock/period=20000000/u}' -a --aux-sample
		take bts mode=bts -e intel_bts//u --per-thread -p "$(cat /out/pid)"
		take spe mode=spe -e arm_spe// -a
		take etr 'mode=etr shared=1' -e cs_etm//u -a
		take trbe mode=trbe -e cs_etm//u -a
		take unknown 'mode=trbe name=novel' -e novel//u -a --mode full
	END
	check_ring pt ' TSC 0x' --cpu 1
	check_ring pt-thread ' TSC 0x' --tid "$(<out/pid)"
	check_ring pt-full ' TSC 0x' --cpu 1
	check_ring pt-sample ' TSC 0x'
	check_ring bts 'Intel BTS data' --index 0
	check_ring spe ' CONTEXT 0x' --cpu 0
	check_ring etr 'CoreSight .* Trace data' --cpu 1
	check_ring trbe 'CoreSight .* Trace data' --cpu 1
	check_ring unknown PERF_RECORD_AUXTRACE --cpu 0

	kept=$(echo out/pt/auxtop-binaries/\[kernel.kcore\]/*/*)
	assert_equal "$(kept_byte "$kept" __x86_return_thunk)" " c3" "the kernel's return instruction"
	zstd -qdf out/pt/00000001.data.zst -o one.data
	perf --buildid-dir "$PWD/out/pt/auxtop-binaries" script -v --itrace=i1i -i one.data >/dev/null 2>log
	assert_contains "$(grep kcore log)" "$kept/kcore for kernel"
	for kept in out/{spe,pt-full}/auxtop-binaries/\[kernel.kcore\]/*/*; do
		assert_equal "$(cd "$kept" && echo *)" "checksums kallsyms modules" "what is kept"
	done
}

guests test_import_drops_the_repeats_of_perf amd64/6.1 arm64/6.1
test_import_drops_the_repeats_of_perf() {
	local file repeats
	need_perf
	guest -b perf <<-'END'
		# Three snapshots, each when a tenth of the wrapped buffer is new.
		take() {
			local out="/out/$1.data" written=300000
			fakeaux "mode=$1" rate=0,400000
			mkfifo control ack
			# shellcheck disable=SC2086
			taskset 2 perf record -q -N -B --no-bpf-event -S -m 64,256K -o "$out" \
				--control fifo:control,ack -e $2 "$PROGRAMS/busy" &
			for _ in 1 2 3; do
				wait-written $written
				set_parameter rate 0
				written=$(awk '$10 > most { most = $10 } END { print most + 25000 }' /proc/fakeaux-now)
				echo snapshot >control
				read -r _ <ack
				wait_until has_saved "$out"
				set_parameter rate 0,100000
			done
			kill -INT $!
			wait $! || true
			rm control ack
		}
		has_saved() {
			[ "$(stat -c %s "$1")" -gt $((${size:-0} + 250000)) ] && size=$(stat -c %s "$1")
		}
		if [ "$(uname -m)" = x86_64 ]; then
			take pt 'intel_pt//u --per-thread'
			size=0
			take bts 'intel_bts//u --per-thread'
			fakeaux mode=pt rate=10000
			perf record -q -N --no-bpf-event --kcore -e intel_pt// -e sched:sched_process_exec -a \
				-o /out/folder sleep 0.1
		else
			take spe 'arm_spe_0//u --per-thread'
		fi
	END
	for file in out/*.data; do
		repeats=$(cellcheck "$file" | sed -nE '$s/.* dup[= ]([0-9]+).*/\1/p') || true
		assert_between "$repeats" 100000 600000 "repeats in $file"
		assert_status 0 "$AUXTOP" import "$file" -o "$file.ring"
		assert_between "$(sed -nE 's/.*dropped ([0-9]+) repeated bytes.*/\1/p' <<<"$stderr")" \
			"$repeats" $((repeats + 64)) "bytes dropped"
		"$AUXTOP" export "$file.ring" --format raw -o raw
		cellcheck -s raw
	done
	[[ -d out/folder ]] || return 0
	"$AUXTOP" import out/folder -o ring
	cmp out/folder/kcore_dir/kcore ring/auxtop-binaries/\[kernel.kcore\]/*/*/kcore
	zstd -qd ring/00000001.data.zst -o back.data
	perf script --no-itrace -F trace:comm,cpu,time,trace -i out/folder | grep filename= >expected
	diff expected <(perf script --no-itrace -F trace:comm,cpu,time,trace -i back.data | grep filename=)
}

test_full_disk_is_survived() {
	guest <<-'END'
		# So little trace that no delay can make the quota evict or refuse a snapshot.
		fakeaux mode=pt rate=10000
		mkdir small
		mount -t tmpfs -o size=12m none small
		start_recording -e intel_pt//u -a -o small/ring --keep 10M
		wait-written 5000
		auxtop snap small/ring
		dd if=/dev/zero of=small/filler bs=64k 2>/dev/null || true
		assert_status 1 auxtop snap small/ring
		assert_contains "$stderr" "No space left"
		wait_until status_is small/ring 'all(.buffers[]; .state == "tracing")'
		auxtop verify small/ring
		# Each new attempt has a part of its own for a moment.
		has_no_part() { ! ls -a small/ring | grep part; }
		wait_until has_no_part
		rm small/filler
		wait_until test -e small/ring/00000002.data.zst
		auxtop snap small/ring
		stop_recording
		assert_contains "$(cat record.log)" "saving works again"

		dd if=/dev/zero of=small/filler bs=64k 2>/dev/null || true
		cp -r small/ring /out/
		auxtop rm small/ring 1
	END
	"$AUXTOP" verify out/ring
	"$AUXTOP" export out/ring --format raw --cpu 0 -o raw
	cellcheck -s raw
}

# How long a snapshot stops the trace, against perf record -S, in the guest.
#
# Each run starts a recorder, lets every buffer wrap, and sends one SIGUSR2. The stops are the model
# driver's own log of them, summed for each CPU; with several CPUs their mean counts. The share is
# of the CPU that fared worst: the cells in the file that the driver had written before the signal
# was sent, over the buffer's size. perf writes to memory, which is its best case. Both files must
# hold at least three quarters of the buffer, with no torn or missing cell.

# measure TITLE MODE CPUS MIB MIB_PER_S AIM: with one CPU, the recorder runs on another.
measure() {
	local guest_cpus=$(($3 > 1 ? $3 : 2)) arch=amd64
	# perf records SPE only on Arm.
	[[ $2 == pt ]] || arch=arm64
	rm -rf out
	GUEST_ARCH=$arch guest -b perf -c "$guest_cpus" -m 2048 -- "${@:2:4}" "$RUNS" <<-'GUEST'
		mode=$1 cpus=$2 size=$(($3 << 20)) rate=$(($4 << 20)) runs=$5
		event=$(event_for "$mode" | sed 's/arm_spe/&_0/') target=-a
		if [ "$cpus" = 1 ]; then
			target=-C1
			taskset -p 1 $$ >/dev/null
		fi

		# signal PID: once all buffers have wrapped. Leaves each CPU's count of cells in ./before.
		signal() {
			until [ "$(awk -v least=$((size * 5 / 4)) '$10 > least' /proc/fakeaux-now | wc -l)" = "$cpus" ]; do
				nap 0.3
			done
			signal-now "$1" >now
			nap 1
			awk '{ print $4, $8 }' now >before
			until [ "$(pauses | awk '{ print $3 }' | sort -u | wc -l)" = "$cpus" ]; do nap 0.5; done
		}

		# account WHO: judges trace.data, and adds to the series.
		account() {
			cellcheck -s trace.data >cells || fail "$1: $(cat cells)"
			assert_between "$(sed -n 's/^total.* new=\([0-9]*\).*/\1/p' cells)" \
				$((cpus * size * 3 / 4)) $((cpus * size)) "$1's trace"
			pauses | awk -v cpus="$cpus" '{ sum += $9 } END { print sum / cpus }' >>"/out/$1"
			tr '=' ' ' <cells | awk -v size="$size" '
				NR == FNR { before[$1] = $2; next }
				/^chunk/ { end = $22 + 1 < before[$16] ? $22 + 1 : before[$16]
					if (end > $20) early[$16] += 16 * (end - $20) }
				END { least = size
					for (cpu in before) if (early[cpu] < least) least = early[cpu]
					print 100 * least / size }' before - >>"/out/$1.share"
			rm -rf trace.data ring
		}

		for _ in $(seq "$runs"); do
			fakeaux mode="$mode" rate="$rate"
			perf record -q -N -B --no-bpf-event -e "$event" $target -S -m "128,$3M" -o trace.data &
			signal $!
			kill -INT $!
			wait $! || [ $? = 130 ]
			account perf

			fakeaux mode="$mode" rate="$rate"
			start_recording -e "$event" $target -S -m "128,$3M" -o ring
			signal "$recorder"
			stop_recording
			zstd -qd ring/00000001.data.zst -o trace.data
			account auxtop
		done
	GUEST
	versus "Stopped: $1" ms out/auxtop 'perf record -S' out/perf "$6"
	alone "Written before the trigger: $1" % out/auxtop.share '>=90' >>shares
	alone "The same with perf" % out/perf.share - >>shares
}

table 'Snapshots in the guest; the times are emulated, and only the ratios count'
for mode in ${MODES:-pt spe}; do
	measure "${mode^^}, 4 MiB at 16 MiB/s" "$mode" 1 4 16 '>=20'
	measure "${mode^^}, 64 MiB at 16 MiB/s" "$mode" 1 64 16 '>=200'
	measure "${mode^^}, 8 CPUs of 4 MiB at 4 MiB/s" "$mode" 8 4 4 '>=100'
done
cat shares

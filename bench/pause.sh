# How long a snapshot stops the trace, against perf record -S, in the guest.
#
# Each run starts a recorder, lets every buffer wrap, and sends SIGUSR2. The stops are the model
# driver's own log of them, summed for each CPU; with several CPUs their mean counts. The share is
# of the CPU that fared worst: the cells in the file that the driver had written before the signal
# was sent, over the buffer's size. perf writes to memory, which is its best case. No cell may be
# torn, and none may be missing within auxtop's snapshot.
#
# The model writes in bursts, and a stop includes the time to write the last one, which no hardware
# would take. With one traced CPU, the bursts are therefore four times as frequent as usual. Eight
# CPUs already saturate the host.
#
# In a process's first snapshot, the emulator also translates the code. With one traced CPU, each
# recorder therefore takes a second snapshot, which has rows of its own.

# add_rows TITLE SERIES AIM
add_rows() {
	versus "Stopped: $1" ms "out/auxtop.$2" 'perf record -S' "out/perf.$2" "$3"
	alone "Written before the trigger: $1" % "out/auxtop.$2.share" '>=90' >>shares
	alone "The same with perf" % "out/perf.$2.share" - >>shares
}

# measure MODE CPUS ROW...: one boot for all rows. With one traced CPU, the recorder runs on another.
# A row is "MIB MIB_PER_S THREADS AIM". The rate may be "max", and 0 threads means whole CPUs.
measure() {
	local arch=amd64 row number=0 title mib threads aim
	# perf records SPE only on Arm.
	[[ $1 == pt ]] || arch=arm64
	rm -rf out
	GUEST_ARCH=$arch guest -b perf -c $(($2 > 1 ? $2 : 2)) -m 2048 -- "$RUNS" "$@" <<-'GUEST'
		runs=$1 mode=$2 cpus=$3 number=0
		event=$(event_for "$mode" | sed 's/arm_spe/&_0/')
		snapshots=1 bursts=
		if [ "$cpus" = 1 ]; then
			taskset -p 1 $$ >/dev/null
			snapshots='1 2' bursts=tick_us=250
		fi

		# sustains MIB_PER_S: whether every CPU writes 95% of that for half a second.
		sustains() {
			set_parameter rate $(($1 << 20))
			nap 0.1
			cat /proc/fakeaux-now >first
			nap 0.5
			cat /proc/fakeaux-now >second
			set_parameter rate 4096
			awk -v rate=$(($1 << 20)) 'NR == FNR { ns[$4] = $1; bytes[$4] = $10; next }
				($10 - bytes[$4]) * 1e9 <= 0.95 * rate * ($1 - ns[$4]) { exit 1 }' first second
		}

		# Doubles the rate for as long as the guest sustains it, in one of two attempts.
		find_highest_rate() {
			fakeaux mode="$mode" rate=4096
			start_recording -e "$event" -a -S4K -m "128,${mib}M" -o ring
			rate=4
			while sustains $((2 * rate)) || sustains $((2 * rate)); do rate=$((2 * rate)); done
			stop_recording
			rm -rf ring
		}

		# signal PID WHO N: sends the Nth signal once all buffers have wrapped at the full rate. Leaves
		# the driver's state at the signal in now.N, and its log of the snapshot in log.N.
		signal() {
			cat /proc/fakeaux-now >first
			set_parameter rate $((rate << 20))
			until [ "$(awk -v least=$((size * 5 / 4)) 'NR == FNR { bytes[$6] = $10; next }
				$10 - bytes[$6] > least' first /proc/fakeaux-now | wc -l)" = "$cpus" ]; do nap 0.1; done
			lines=$(wc -l </proc/fakeaux)
			signal-now "$1" >"now.$3"
			# Both recorders have the trace in memory by now, and would compress or end slowly.
			nap 0.3
			set_parameter rate 4096
			until "$2_is_done" "$3"; do nap 0.1; done
			tail -n +$((lines + 1)) /proc/fakeaux >"log.$3"
			[ "$threads" != 0 ] || return 0
			# A thread's trace also stops at every context switch. The recorder's calls arrive as
			# interrupts, so all stops from its first call to its last one count.
			awk 'NR == FNR { if ($10 == "interrupt") { last = FNR; if (!first) first = FNR }; next }
				first && FNR >= first - 1 && FNR <= last + 1' "log.$3" "log.$3" >window
			mv window "log.$3"
		}

		has_started() {
			[ "$(awk '$10 > 0' /proc/fakeaux-now | wc -l)" = "$cpus" ]
		}

		# take_snapshots PID WHO
		take_snapshots() {
			wait_until has_started
			nap 0.5
			for n in $snapshots; do signal "$1" "$2" "$n"; done
		}

		perf_is_done() {
			[ "$(stat -c %s trace.data)" -ge $(($1 * cpus * size)) ] &&
				[ "$(grep -c running /proc/fakeaux-now)" = "$cpus" ]
		}

		auxtop_is_done() {
			[ -e "ring/0000000$1.data.zst" ]
		}

		# account WHO N [CELLCHECK_OPTION]: judges trace.data, and adds to the series of snapshot N.
		account() {
			cellcheck ${3:-} trace.data >cells || fail "$1: $(cat cells)"
			assert_between "$(sed -n 's/^total.* new=\([0-9]*\).*/\1/p' cells)" 1 1e12 "$1's trace"
			pauses "log.$2" | awk -v cpus="$cpus" '{ sum += $9 } END { print sum / cpus }' >>"/out/$1.$number.$2"
			tr '=' ' ' <cells | awk -v size="$size" '
				NR == FNR { if ($8) before[$4] = $8; next }
				/^chunk/ { end = $22 + 1 < before[$16] ? $22 + 1 : before[$16]
					if (end > $20 && end > before[$16] - size / 16) early[$16] += 16 * (end - $20) }
				END { least = size
					for (cpu in before) if (early[cpu] < least) least = early[cpu]
					print 100 * least / size }' "now.$2" - >>"/out/$1.$number.$2.share"
		}

		shift 3
		set -- $*
		while [ $# != 0 ]; do
			mib=$1 size=$(($1 << 20)) rate=$2 threads=$3 number=$((number + 1)) target=-a
			shift 4
			[ "$cpus" != 1 ] || target=-C1
			[ "$rate" != max ] || find_highest_rate
			echo "$rate" >/out/rate.$number
			if [ "$threads" != 0 ]; then
				taskset 2 threads "$threads" >ready &
				program=$! target="-p $!"
				wait_until test -s ready
			fi
			for _ in $(seq "$runs"); do
				fakeaux mode="$mode" rate=4096 $bursts
				perf record -q -N -B --no-bpf-event -e "$event" $target -S -m "128,${mib}M" -o trace.data &
				take_snapshots $! perf
				kill -INT $!
				wait $! || [ $? = 130 ]
				for n in $snapshots; do account perf "$n"; done

				fakeaux mode="$mode" rate=4096 $bursts
				start_recording -e "$event" $target -S -m "128,${mib}M" -o ring
				take_snapshots "$recorder" auxtop
				stop_recording
				for n in $snapshots; do
					zstd -qfd "ring/0000000$n.data.zst" -o trace.data
					account auxtop "$n" -s
				done
				rm -rf trace.data ring
			done
			[ "$threads" = 0 ] || kill "$program"
		done
	GUEST
	for row in "${@:3}"; do
		read -r mib _ threads aim <<<"$row"
		number=$((number + 1))
		title="$mib MiB at $(<"out/rate.$number") MiB/s"
		(($2 == 1)) || title="$2 CPUs of $title"
		((!threads)) || title="\`-p\` with $threads threads, $title"
		title="${1^^}, $title"
		add_rows "$title" "$number.1" "$aim"
		(($2 > 1)) || add_rows "$title, second snapshot" "$number.2" "$aim"
	done
}

table 'Snapshots in the guest; the times are emulated, and only the ratios count'
if [[ ${1:-} == more ]]; then
	measure pt 1 '4 16 0 >=20' '64 16 0 >=200'
	measure pt 8 '4 4 0 >=100' '4 16 0 >=10'
	measure spe 1 '4 16 0 >=20' '4 128 0 >=20' '64 16 0 >=200'
	measure spe 8 '4 4 0 >=100'
else
	measure pt 1 '4 128 0 >=20' '4 128 32 >=10'
	# Eight emulated CPUs are slow.
	RUNS=$((RUNS < 3 ? RUNS : 3)) measure pt 8 '4 max 0 >=10'
fi
cat shares

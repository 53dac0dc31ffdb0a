# shellcheck shell=dash
# Runs the examples that list-examples prints, on the host or in the guest. Each page has a folder
# with the files that its examples speak of, and its examples run there in order.

NEEDS_HARDWARE='intel_pt|intel_bts|arm_spe|cs_etm'

# run_examples LIST: before_example is called first for each, and may change $example.
run_examples() {
	local list="$PWD/$1" top="$PWD" page last='' example tab
	tab=$(printf '\t')
	while IFS=$tab read -r page example <&3; do
		if [ "$page" != "$last" ]; then
			end_recordings
			last=$page
			cp -a "$top/programs" "$top/page-${page##*/}"
			cd "$top/page-${page##*/}" || exit
		fi
		echo "$page: $example"
		before_example
		run_example
	done 3<"$list"
	end_recordings
}

# make_example_programs: the programs that examples run.
make_example_programs() {
	mkdir programs
	printf '#!/bin/sh\nexec "%s/busy" 0.2\n' "$PROGRAMS" | tee programs/program >programs/a.out
	printf '#!/bin/sh\nexec "%s/gateway"\n' "$PROGRAMS" >programs/server
	chmod +x programs/*
}

end_recordings() {
	local socket
	for socket in */control.sock; do
		[ ! -S "$socket" ] || auxtop stop "${socket%/*}"
	done
}

run_example() {
	case $example in
	auxtop | 'auxtop -'* | 'auxtop attach'* | 'auxtop browse'* | 'perf report')
		screen_start 100x30 sh -c "$example"
		screen_wait 'q quit|Overhead|Children'
		screen_keys q
		screen_wait_exit 0
		;;
	*' &')
		eval "$example"
		wait_until auxtop status ring >/dev/null 2>&1
		;;
	'auxtop snap '* | 'auxtop set '*)
		# An earlier example's trigger may have filled the queue of snapshots for a moment.
		wait_until eval "$example" >output </dev/null
		;;
	*' -- '* | *--detach*) eval "$example" >output </dev/null ;;
	'auxtop record '*)
		eval "start_recording ${example#auxtop record }"
		stop_recording
		;;
	*) eval "$example" >output </dev/null ;;
	esac
}

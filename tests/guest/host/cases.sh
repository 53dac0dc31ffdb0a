# SPDX-License-Identifier: GPL-2.0
# What the tests in tests/guest/cases use on the host. GUEST_ARCH and GUEST_KERNEL pick the guest.

RIG=$ROOT/tests/guest
PATH=$BUILD/tests/guest/tools:$PATH
# Seconds for one boot.
GUEST_TIMEOUT=${GUEST_TIMEOUT:-600}
# Seconds for one case. The first also waits for the kernel to download.
GUEST_TIME_LIMIT=1500
declare -A GUESTS_OF

# guests FUNCTION all|ARCH/KERNEL...: where a case runs, if not on amd64/6.1 alone.
guests() {
	GUESTS_OF[$1]=${*:2}
}

runs_on_this_guest() {
	[[ " ${GUESTS_OF[$1]:-amd64/6.1} " =~ \ (all|${GUEST_ARCH:-amd64}/${GUEST_KERNEL:-6.1})\  ]]
}

need_guest() {
	local output
	grep -qs '^ID=debian$' /etc/os-release ||
		skip "the guest needs Debian's kernel packages, and this is not Debian"
	if ! output=$("$RIG/run-guest" -n 2>&1); then
		echo "$output"
		skip "no guest: ${output##*run-guest: }"
	fi
}

# guest [RUN_GUEST_OPTION...] [-- ARG...] <<'END'
# Runs the script on stdin in a fresh guest, and brings its /out back as ./out.
# PATH there has auxtop, the workloads, jq and zstd; "-b tmux" and "-b perf" add those.
guest() {
	local options=(-b jq -b zstd) build=$BUILD each
	need_guest
	while (($#)) && [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	if [[ ${GUEST_ARCH:-} && $GUEST_ARCH != $(dpkg --print-architecture) ]]; then
		build=$BUILD/$GUEST_ARCH
		[[ -d $build ]] || fail "there is no $GUEST_ARCH build; run: make cross"
		for each in "${options[@]}"; do
			case $each in
			jq | zstd | tmux) options+=(-p "$each") ;;
			perf) options+=(-p linux-perf) ;;
			esac
		done
	fi
	# Each ring keeps a copy of auxtop, and its debug info is slow to compress under emulation.
	if [[ -e $build/auxtop ]]; then
		mkdir -p stripped
		strip --strip-debug -o stripped/auxtop "$build/auxtop" 2>/dev/null || cp "$build/auxtop" stripped
		options+=(-b "$PWD/stripped/auxtop")
	fi
	# The workloads keep their path, so that perf on the host finds their symbols.
	[[ ! -d $build/tests/programs ]] || options+=(-d "$build/tests/programs")
	for each in /lib/terminfo /usr/lib/locale/C.utf8; do
		[[ ! -d $each ]] || options+=(-f "$each")
	done
	# One line, so that the guest's line numbers are those of the here-document.
	{
		printf 'export PROGRAMS=%q; . /rig/lib.sh; ' "$build/tests/programs"
		# shellcheck disable=SC2016 # the guest expands these
		printf '%s; ' 'trap '\''echo "status $? at line $LINENO of the guest script" >&2'\'' ERR'
		cat
	} >guest-script
	"$RIG/run-guest" -o out -t "$GUEST_TIMEOUT" -f "$ROOT/tests/assert.sh:/rig/assert.sh" \
		-f "$ROOT/tests/tmux.sh:/rig/tmux.sh" "${options[@]}" guest-script "${@:2}"
}

# executed_guest [RUN_GUEST_OPTION...] <<'END'
# Like guest, but Intel PT traces what really runs, and PATH also has tests/guest/workloads.
executed_guest() {
	[[ $(uname -m) == x86_64 ]] || skip "executed trace needs an x86-64 machine"
	need_decoder libipt
	{ printf 'fakeaux mode=pt executed=1; ' && cat; } |
		guest -x -d "$BUILD/tests/guest/workloads" "$@"
}

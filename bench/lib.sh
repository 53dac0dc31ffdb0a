# What every benchmark can use, beside tests/lib.sh. A series is a file with one number on each
# line, and less is better in all of them.

# Runs of each side. The two sides take turns, so that a busy spell hits both.
export RUNS=${RUNS:-5}

# timed SERIES COMMAND...: adds its seconds to the series. Its output goes nowhere.
timed() {
	local start=$EPOCHREALTIME
	"${@:2}" &>/dev/null || fail "status $? from: ${*:2}"
	awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }' >>"$1"
}

# median [SERIES]
median() {
	sort -g "$@" | awk '{ value[NR] = $1 }
		END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2; exit !NR }'
}

# spread SERIES UNIT: "MEDIAN UNIT (LEAST-GREATEST)", to three digits.
spread() {
	sort -g "$1" | awk -v median="$(median "$1")" -v unit="$2" '
		function short(n) { return sprintf(n >= 100 ? "%.0f" : "%.3g", n) }
		NR == 1 { least = $1 }
		END { printf "%s %s (%s-%s)\n", short(median), unit, short(least), short($1) }'
}

# verdict VALUE AIM: "AIM | met" or "AIM | missed". An aim is >=N or <=N, or - if there is none.
verdict() {
	awk -v value="$1" -v aim="$2" 'BEGIN {
		if (aim == "-") { print "- | -"; exit }
		limit = substr(aim, 3) + 0
		met = aim ~ /^>/ ? value >= limit : value <= limit
		print substr(aim, 1, 2), substr(aim, 3), "|", met ? "met" : "**missed**" }'
}

# table TITLE: starts a Markdown table for the two kinds of row below.
table() {
	printf '%s\n\n' "$1"
	echo '| Measure | auxtop | Peer | Its figure | Ratio | Aim | |'
	echo '|---|---|---|---|---|---|---|'
}

# versus MEASURE UNIT OURS PEER THEIRS AIM: compares two series by their medians.
# With an aim of >=N the ratio is theirs over ours, "N times as fast"; else ours over theirs.
versus() {
	local ratio
	ratio=$(awk -v ours="$(median "$3")" -v theirs="$(median "$5")" -v aim="$6" \
		'BEGIN { ratio = aim ~ /^>/ ? theirs / ours : ours / theirs
			printf((ratio >= 100 ? "%.0f" : "%.3g"), ratio) }')
	echo "| $1 | $(spread "$3" "$2") | $4 | $(spread "$5" "$2") | $ratio | $(verdict "$ratio" "$6") |"
}

# alone MEASURE UNIT SERIES AIM: compares the median of one series with the aim.
alone() {
	echo "| $1 | $(spread "$3" "$2") | | | | $(verdict "$(median "$3")" "$4") |"
}

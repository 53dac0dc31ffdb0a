# The help, the completions and the manual pages name the same commands, options and values.
# tests/unit/keys_test.c does so for the keys.

# plain PAGE...: their source without fonts and escapes.
plain() {
	(cd "$ROOT/man" && sed -E 's/\\f[BIRP]//g; s/\\[&%]//g; s/\\-/-/g' "$@")
}

# tags SECTION PAGE: the heads of that section's entries.
tags() {
	plain "$2" | awk -v section=".SH $1" '/^\.SH/ { inside = $0 == section }
		inside && is_tag { sub(/^\.[A-Z]+ /, ""); print } { is_tag = /^\.TP/ }'
}

# The options that standard input names, one to a line.
options_in() {
	{ grep -oP '(?<![\w-])(--[a-z][a-z-]*[a-z]|-[A-Za-z](?![\w-]))' || true; } | sort -u
}

commands() {
	"$AUXTOP" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' | sort
}

# described_options [COMMAND]: those that its help describes. all_options adds those only accepted.
described_options() {
	"$AUXTOP" "$@" --help | sed '/^These options/,$d' | grep -oP '^ +\K(-\w, )?-\S+' | options_in
}

all_options() {
	described_options "$@"
	"$AUXTOP" "$@" --help | sed -n '/^These options/,$p' | options_in
}

# offered WORD...: the candidates for the last word.
offered() {
	"$AUXTOP" --complete "$@" | tail -n +2 | cut -f1 | sort
}

pages_of() {
	case $1 in
	'' | record) echo auxtop.1 auxtop-record.1 auxtop-triggers.7 ;;
	attach | browse) echo auxtop.1 ;;
	export) echo auxtop-ring.1 auxtop-report.1 ;;
	*) (cd "$ROOT/man" && grep -lE "^\\\\fBauxtop .*\\b(fB)?$1\\\\fR" ./*) ;;
	esac
}

# assert_within WHAT PART WHOLE: each line of PART is a line of WHOLE.
assert_within() {
	[[ $2 ]] || fail "no $1 were found"
	assert_equal "$(comm -23 <(sort -u <<<"$2") <(sort -u <<<"$3") | xargs)" "" "$1"
}

test_commands_are_in_step() {
	assert_between "$(commands | wc -l)" 20 99 "the number of commands"
	assert_equal "$(tags COMMANDS auxtop.1 | grep -oE '[a-z]+' | sort)" "$(commands)" "auxtop(1)'s list"
	assert_equal "$(offered '')" "$(commands)" "the completions"
}

test_each_option_is_completed_and_in_its_commands_pages() {
	local command pages
	for command in '' $(commands); do
		assert_equal "$(offered ${command:+"$command"} -)" \
			"$(described_options ${command:+"$command"})" "the completions of '$command'"
		read -ra pages <<<"$(pages_of "$command" | xargs)"
		((${#pages[@]})) || fail "no page has a synopsis of '$command'"
		assert_within "options of '$command' that ${pages[*]} lack" \
			"$(all_options ${command:+"$command"})" \
			"$(plain "${pages[@]}" | options_in)"$'\n-h\n--help'
	done
}

test_each_option_in_the_pages_exists() {
	local command page everyones
	local -A known
	for command in '' $(commands); do
		for page in $(pages_of "$command"); do
			known[${page#./}]+=$(all_options ${command:+"$command"})$'\n'
		done
	done
	everyones=$(printf %s "${known[@]}")
	for page in "${!known[@]}"; do
		assert_within "options that $page describes and its commands lack" \
			"$(plain "$page" | awk 'is_tag; { is_tag = /^\.TP/ }' | options_in)" "${known[$page]}"
		assert_within "options that $page mentions and no command has" \
			"$(plain "$page" | grep -vE '\b(perf|zstd) ' | options_in | grep -e --)" "$everyones"
	done
}

# assert_values COMMAND OPTION: the completions are the words that its help lists.
assert_values() {
	assert_equal "$(offered "$1" "$2" '')" "$("$AUXTOP" "$1" --help | grep -e " $2 " | cut -c32- |
		sed -E 's/\([^)]*\)|\[[^]]*\]|\bor\b//g' | grep -oE '[a-z]+' | sort)" "values of $2"
}

test_values_are_in_step() {
	local word
	assert_values record --mode
	assert_values record --call-graph
	assert_values export --format
	assert_values report --unit
	assert_equal "$(offered record --trigger '')" \
		"$(tags TRIGGERS auxtop-triggers.7 | grep -oE '^[a-z]+:?' | sort)" "triggers"
	assert_status 2 "$AUXTOP" record --trigger nonsense
	for word in $(offered record --trigger ''); do
		assert_contains "$stderr" "${word%:}"
	done
	assert_status 2 "$AUXTOP" set nonsense=1
	assert_equal "$(offered set ring '' | sed 's/=.*/=/' | uniq)" \
		"$(grep -oE '[a-z]+=' <<<"${stderr#*remedy}" | sort)" "settings"
}

test_help_and_typos() {
	assert_equal "$("$AUXTOP" help report)" "$("$AUXTOP" report --help)"
	assert_refused 2 "no option '--kee'" "one of --keep, --keep-count" "$AUXTOP" record --kee 1
	assert_refused 2 "'--help=x' takes no value" "auxtop ls --help" "$AUXTOP" ls --help=x
}

# ---- The examples that need no trace hardware ----

# shellcheck source=tests/manual/lib.sh
. "$ROOT/tests/manual/lib.sh"

before_example() {
	example=${example//-p 4121/-p $gateway}
	if [[ $example == *--prometheus* ]]; then
		auxtop record --detach -p "$gateway" -o ring
	elif [[ $example == *--detach* ]]; then
		end_recordings
	fi
}

test_the_examples_run() {
	local gateway
	need less tmux
	need_perf
	need_perf_events
	PATH=$BUILD:$PATH
	"$ROOT/tests/manual/list-examples" | grep -vE "$NEEDS_HARDWARE" >examples
	((EUID == 0)) || sed -i -E '/--trigger (loop|syscall|runqueue):/d' examples
	assert_between "$(wc -l <examples)" 40 200 "the number of examples"
	"$PROGRAMS/gateway" &
	gateway=$!
	make_example_programs
	start_recording -p "$gateway" --trigger every:20ms --max-firings 17 -o programs/ring
	wait_until test -e programs/ring/00000017.data.zst
	stop_recording
	run_examples examples
}

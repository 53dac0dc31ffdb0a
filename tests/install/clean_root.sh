# The README's two commands in a new Debian root that has only what the README asks for: make.

TIME_LIMIT=7200
WAIT_LIMIT=3600

test_the_readmes_commands_work_in_a_clean_debian() {
	local commands
	local enter=("$ROOT/scripts/debian-root" run "$PWD/root" /root/auxtop TERM=screen
		"SCRATCH=$SCRATCH" "TESTS=$TESTS" sh -c)
	need_root
	need debootstrap tmux
	"$ROOT/scripts/debian-root" create root "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)"
	mkdir root/root/auxtop
	tar -xf "$(make -s -C "$ROOT" dist BUILD="$PWD")" -C root/root/auxtop --strip-components=1

	mapfile -t commands < <(sed -n 's/^    \(make [a-z]*\) .*/\1/p' "$ROOT/README.md")
	assert_equal "${commands[*]:0:3}" "make run make demo make test" "the README's first commands"
	screen_start 100x30 "${enter[@]}" "${commands[0]}"
	wait_until screen_is_live_or_ended
	screen_keys s
	WAIT_LIMIT=60 screen_wait '#1 .* key '
	screen_text
	screen_keys q
	screen_wait_exit 0
	"${enter[@]}" 'build/auxtop report auxtop-snapshots --limit 3'
	"${enter[@]}" "${commands[2]}"
}

screen_is_live_or_ended() {
	[[ ! -s ${SCRATCH%/*}/screen.status ]] || fail "it ended before the screen opened"
	screen_shows '\[Live\]' || ! sleep 2
}

# shellcheck shell=dash
# Drives a program in a terminal, on a tmux socket private to the test. For host and guest.

# screen_tmux ARG...: any tmux command.
screen_tmux() {
	tmux -u -f /dev/null -S "${SCRATCH%/*}/tmux.socket" "$@"
}

# screen_start COLUMNSxROWS COMMAND...: the last screen stays readable after it ends.
screen_start() {
	local size="$1" status="${SCRATCH%/*}/screen.status"
	shift
	screen_tmux kill-server 2>/dev/null || true
	rm -f "$status" "${SCRATCH%/*}/tmux.socket"
	# shellcheck disable=SC2016 # the inner shell expands these
	screen_tmux start-server \; set -s escape-time 0 \; set -g status off \; \
		new-session -d -x "${size%x*}" -y "${size#*x}" -c "$PWD" \
		sh -c 'trap : INT; "$@"; echo $? >"$0"; exec sleep 3600' "$status" "$@"
}

# screen_keys KEY...: in tmux's names, such as s, Enter, Escape, C-c.
screen_keys() {
	screen_tmux send-keys -- "$@"
}

# screen_resize COLUMNSxROWS
screen_resize() {
	screen_tmux resize-window -x "${1%x*}" -y "${1#*x}"
}

# screen_text [-e]: prints the screen; -e keeps colours as escape sequences.
# shellcheck disable=SC2120
screen_text() {
	screen_tmux capture-pane -p "$@"
}

# screen_shows EXTENDED_REGEX, screen_lacks EXTENDED_REGEX: for wait_until.
screen_shows() {
	screen_text | grep -E -e "$1" >/dev/null
}

screen_lacks() {
	! screen_shows "$1"
}

# screen_wait EXTENDED_REGEX
screen_wait() {
	wait_until screen_shows "$1"
}

# screen_wait_exit STATUS: waits for the command to end, with that status.
screen_wait_exit() {
	wait_until test -s "${SCRATCH%/*}/screen.status"
	assert_equal "$(cat "${SCRATCH%/*}/screen.status")" "$1" "exit status"
}

# show_screen_on_failure STATUS
show_screen_on_failure() {
	if [ "$1" != 0 ] && [ "$1" != 77 ] && [ -S "${SCRATCH%/*}/tmux.socket" ]; then
		echo "The screen was:"
		screen_text
	fi
}

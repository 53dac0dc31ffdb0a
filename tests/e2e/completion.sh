# The scripts in completions/, with Tab pressed in the real shells.

# open_shell SHELL: with only our script to complete auxtop, and some files to find.
open_shell() {
	need tmux "$1"
	mkdir -p bin ring.d scripts
	touch ring.data bin/some-server
	chmod +x bin/some-server
	ln -s "$AUXTOP" bin/auxtop
	export PATH=$PWD/bin:$PATH
	case $1 in
	bash)
		[[ -e /usr/share/bash-completion/bash_completion ]] || skip "bash-completion is not installed"
		echo ". /usr/share/bash-completion/bash_completion; . '$ROOT/completions/auxtop.bash'
			PS1='> '" >scripts/rc
		screen_start 120x20 bash --rcfile scripts/rc
		;;
	zsh)
		cp "$ROOT/completions/auxtop.zsh" scripts/_auxtop
		echo "fpath=('$PWD/scripts' \$fpath); autoload compinit; compinit -uD; bindkey -e
			PS1='> '" >scripts/.zshrc
		screen_start 120x20 env ZDOTDIR="$PWD/scripts" zsh -d
		;;
	fish)
		# Without this folder fish starts by reading every manual page.
		mkdir -p "$HOME/.local/share/fish/generated_completions"
		screen_start 120x20 fish --init-command "source '$ROOT/completions/auxtop.fish'
			set fish_autosuggestion_enabled 0; function fish_prompt; echo '> '; end"
		;;
	esac
	screen_wait '^>'
}

# completes TYPED RESULT: pressing Tab turns TYPED into RESULT. A % marks where the cursor ends.
completes() {
	screen_keys C-u C-l "auxtop $1" Tab '%'
	wait_until line_is "> auxtop $2"
}

line_is() {
	screen_text | grep -Fx -e "$1" >/dev/null
}

check_shell() {
	open_shell "$1"
	# A pid that is the start of another would not be completed.
	sleep 600 &
	while compgen -G "/proc/$!?*" >/dev/null; do sleep 600 & done
	completes 'doc' 'doctor %'
	completes '--per' '--per-thread %'
	completes 'report --lim' 'report --limit %'
	completes 'export --format perfe' 'export --format perfetto %'
	completes 'export --format=fo' 'export --format=folded %'
	completes 'record -ae intel_p' 'record -ae intel_pt//u %'
	completes 'record --trigger sl' 'record --trigger slow:%'
	completes 'record --trigger lo' 'record --trigger loop:%'
	completes 'set ring.d buf' 'set ring.d buffer=%'
	completes 'set mode=fu' 'set mode=full %'
	completes 'report ring.da' 'report ring.data %'
	completes 'import --output=ring.d/x ring.da' 'import --output=ring.d/x ring.data %'
	completes "record -p $!" "record -p $! %"
	completes 'record --mode=full -e cpu-clock:u some-ser' \
		'record --mode=full -e cpu-clock:u some-server %'
	completes '-- auxtop doctor --self' '-- auxtop doctor --selftest %'
	completes 'ls ri' 'ls ring.d/%'
	completes '--output=ri' '--output=ring.d/%'
}

test_bash_completes() {
	check_shell bash
}

test_zsh_completes() {
	check_shell zsh
}

test_fish_completes() {
	check_shell fish
}

# Completion for auxtop in bash, with the bash-completion package.
# The candidates come from auxtop --complete.

_auxtop() {
	local cur prev words cword adds index candidate typed breaks before
	_init_completion -n =: || return
	{
		read -r adds index
		while IFS=$'\t' read -r candidate _; do
			COMPREPLY+=("$candidate")
		done
	} < <("${words[0]/#\~\//$HOME/}" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)

	if [[ $adds == program ]]; then
		# COMP_WORDS is also split at = and :, so the program has a higher index there.
		printf -v before %s "${words[@]:0:index+1}"
		for ((index = 0; ${#before} > 0 && index < COMP_CWORD; index++)); do
			before=${before:${#COMP_WORDS[index]}}
		done
		_command_offset "$index"
		return
	fi

	[[ $cur != --*=* ]] || cur=${cur#*=}
	[[ ${#COMPREPLY[@]} != 1 || ${COMPREPLY[0]} != *[=:] ]] || compopt -o nospace
	# Readline replaces only what follows the last = or :.
	breaks=${COMP_WORDBREAKS//[^=:]/}
	typed=${cur%"${cur##*["$breaks"]}"}
	COMPREPLY=("${COMPREPLY[@]#"$typed"}")
	case $adds in
	files) _filedir ;;
	folders) _filedir -d ;;
	esac
}

complete -F _auxtop auxtop

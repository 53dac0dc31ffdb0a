#compdef auxtop
# Completion for auxtop in zsh. The candidates come from auxtop --complete.

local -a lines whole open
local line adds result=1

lines=(${(f)"$(${(Q)~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
adds=$lines[1]
if [[ $adds == program* ]]; then
	compset -n $((${adds#program } + 2))
	_normal
	return
fi

compset -P 1 '--[^=]#='
for line in ${lines[2,-1]}; do
	line=${${line//:/\\:}/$'\t'/:}
	if [[ $line == *[=:]: ]]; then
		open+=(${line%:})
	else
		whole+=(${line%:})
	fi
done
_describe word whole -- open -S '' && result=0
case $adds in
files) _files && result=0 ;;
folders) _directories && result=0 ;;
esac
return result

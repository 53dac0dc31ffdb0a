# Completion for auxtop in fish. The candidates come from auxtop --complete.

function __auxtop_complete
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~/' ~/ -- $words[1])
    type --query $program; or return
    set -l lines ($program --complete $words[2..] "$typed" 2>/dev/null)
    set -l option (string match --regex -- '^--[^=]*=' "$typed")
    set -l value (string sub --start (math 1 + (string length -- "$option")) -- "$typed")

    set -l found $lines[2..]
    switch "$lines[1]"
        case 'program *'
            set -l first (math 2 + (string split ' ' $lines[1])[2])
            complete --do-complete (string join ' ' -- (string escape -- $words[$first..]) "$typed")
            return
        case files
            # fish completes file names for any unknown command.
            set -a found (complete --do-complete "__auxtop_files $value")
        case folders
            set -a found (__fish_complete_directories "$value")
    end
    string join \n -- "$option"$found
end

complete --command auxtop --no-files --arguments '(__auxtop_complete)'

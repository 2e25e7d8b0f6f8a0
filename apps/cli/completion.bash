# shellcheck shell=bash
# Bash completion for sparsedist. It reads the program's own --help, so it cannot fall behind.

_sparsedist() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 help choices
    if ((COMP_CWORD == 1)); then
        help=$("$program" --help 2>/dev/null)
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
    fi

    if [[ $word == -* ]]; then
        choices=$(sed -nE 's/^ {2,10}(-., *)?(--[a-z-]+).*/\2/p' <<<"$help")
    elif ((COMP_CWORD == 1)); then
        choices=$(sed -nE '/^subcommands:/I,/^$/s/^  ([a-z]+) .*/\1/p' <<<"$help")
    else # a flag's values, shown as in "--device cpu|gpu"; with none, bash offers files
        choices=$(awk -v flag="$previous" '$1 == flag && $2 ~ /\|/ {print $2}' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices//|/ }" -- "$word")
}

complete -o default -F _sparsedist sparsedist

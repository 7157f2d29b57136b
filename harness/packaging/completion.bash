# shellcheck shell=bash
# Completes mishap's commands and options, which it reads from --help.

_mishap() {
    local current=${COMP_WORDS[COMP_CWORD]} words=
    if ((COMP_CWORD == 1)); then
        words="--help --version $("$1" --help | sed -n '/^Examples/q; s/^  \([a-z]*\) .*/\1/p')"
    elif [[ $3 == --clock ]]; then
        words="virtual real"
    elif [[ $current == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
            sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _mishap mishap

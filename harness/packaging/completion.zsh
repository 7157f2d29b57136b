#compdef mishap
# Completes mishap's commands and options, which it reads from --help.

if ((CURRENT == 2)); then
    compadd -- --help --version $($words[1] --help | sed -n '/^Examples/q; s/^  \([a-z]*\) .*/\1/p')
elif [[ $words[CURRENT-1] == --clock ]]; then
    compadd virtual real
elif [[ $PREFIX == -* ]]; then
    compadd -- $($words[1] $words[2] --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
else
    _files
fi

# bash completion for gpusimctl and gpusimd. Kinds, keys and flags come from the programs themselves.
# shellcheck shell=bash

_gpusim_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_gpusim_flags() {
    "$1" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u
}

_gpusim_ask() {
    timeout 2 "${COMP_WORDS[0]}" "$@" 2>/dev/null
}

_gpusim_kinds() {
    _gpusim_ask kinds | sed -E '/^$/,$d; s/ .*//'
}

_gpusim_keys() {
    _gpusim_ask kinds "$1" | sed -nE '/^parameters$/,/^[a-z]/s/^  ([a-z0-9_]+) .*/\1=/p'
}

# Where nothing is offered, bash completes a file's name, after "=@" too.
_gpusimctl() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    if [[ $word == -* ]]; then
        _gpusim_offer -W "$(_gpusim_flags "$1")"
        return
    fi
    if [[ $word == [=@]* || $before == [=@] || $before == -* ]]; then
        return
    fi
    case $COMP_CWORD:${COMP_WORDS[1]} in
    1:*) _gpusim_offer -W "$("$1" --help | sed -nE 's/^  gpusimctl ([a-z]+).*/\1/p' | sort -u)" ;;
    2:token) _gpusim_offer -W 'create list revoke' ;;
    2:uploads | 2:backup) _gpusim_offer -W rm ;;
    2:kinds | 2:run | 2:submit | 2:validate) _gpusim_offer -W "$(_gpusim_kinds)" ;;
    *:run | *:submit | *:validate) _gpusim_offer -W "$(_gpusim_keys "${COMP_WORDS[2]}")" ;;
    *:list) _gpusim_offer -W 'state= kind= user= name= parent= limit= before=' ;;
    2:show | 2:wait | 2:get | *:cancel | *:rm) _gpusim_offer -W "$(_gpusim_ask list | awk 'NR > 1 { print $1 }')" ;;
    esac
    if [[ ${COMPREPLY[0]:-} == *= ]]; then
        compopt -o nospace 2>/dev/null
    fi
}

_gpusimd() {
    COMPREPLY=()
    if [[ ${COMP_WORDS[COMP_CWORD - 1]} != -* ]]; then
        _gpusim_offer -W "$(_gpusim_flags "$1")"
    fi
}

complete -o default -F _gpusimctl gpusimctl
complete -o default -F _gpusimd gpusimd

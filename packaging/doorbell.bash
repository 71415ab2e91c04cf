# Completion for doorbell. Options come from its own --help.
# shellcheck shell=bash

_doorbell_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2"); }

_doorbell() {
  # shellcheck disable=SC2034
  local cur prev words cword split index
  _init_completion -s || return
  if ((cword == 1)); then
    _doorbell_offer 'run env info cc selftest --help --version' "$cur"
    return
  fi

  # From the first word that is not ours, the line is another command's.
  if [[ ${words[1]} == @(run|cc) ]]; then
    for ((index = 2; index <= COMP_CWORD; index++)); do
      [[ ${COMP_WORDS[index]} == @(-*|=|:) || ${COMP_WORDS[index - 1]} == @(=|:) ]] &&
        [[ ${COMP_WORDS[index - 1]} != -- ]] && continue
      _command_offset "$index"
      return
    done
  fi

  case $prev in
    --device) _doorbell_offer 'gpu sim auto' "$cur" ;;
    --runtime) _doorbell_offer 'full plugin stock' "$cur" ;;
    --log) _doorbell_offer 'error warn info debug' "$cur" ;;
    --bind) _doorbell_offer rank "$cur" ;;
    --arch | --require) _doorbell_offer 'native gfx900 gfx906 gfx908 gfx90a gfx942 gfx1030 gfx1100 sm_70 sm_80 sm_90' "$cur" ;;
    *)
      if [[ $cur == -* ]]; then
        _doorbell_offer "$("$1" "${words[1]}" --help 2>/dev/null |
          sed -nE 's/^  (-.,)?(--[a-z-]+)( [^ ])?.*/\2\3/; s/^(--[a-z-]+) .$/\1=/; /^--/p')" "$cur"
        [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
      else
        _filedir
      fi
      ;;
  esac
}

complete -F _doorbell doorbell

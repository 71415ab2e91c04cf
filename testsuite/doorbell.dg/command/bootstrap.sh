# shellcheck shell=bash
# ./bootstrap installs what is missing, and never at the cost of a package that the user has. apt is a stand-in here.
source "${testsuite:?}/lib/script.sh"
unset MORE_PACKAGES

mkdir -p bin project/build
cp "$testsuite/../bootstrap" project
touch project/configure project/build/Makefile
stand_in() { printf '#!/bin/bash\n%s\n' "$(cat)" >"$1" && chmod +x "$1"; }
stand_in project/build/config.status <<<:
stand_in bin/make <<'END'
echo "make: ${*: -1}"
END
stand_in bin/sudo <<<'"$@"'
stand_in bin/gcc <<<'echo 12'
stand_in bin/dpkg-query <<'END'
[[ " $MISSING " == *" ${*: -1} "* ]] || echo installed
END
stand_in bin/apt-get <<'END'
[[ $1 == satisfy ]] || exit 0
[[ $* != *libomp-19-dev* ]] || conflict=$OTHER_LIBOMP
if [[ $* == *--simulate* ]]; then
  for package in $conflict; do echo "Remv $package [1]"; done
else
  [[ -z $conflict ]] || { echo 'E: Packages need to be removed but remove is disabled.' && exit 100; }
  echo "apt-get: $*"
fi
END
bootstrap() { env PATH="$PWD/bin:$PATH" "$@" project/bootstrap check; }

expect 'nothing is missing' 0 '^bootstrap: building[^\n]*\nmake: stage\nmake: check\n' bootstrap
expect 'missing packages are installed' 0 'apt-get: [^\n]*--no-remove dejagnu libomp-19-dev\n.*make: check' \
  bootstrap MISSING='dejagnu libomp-19-dev'
expect 'but for one that would replace others' 0 \
  'leaving out libomp-19-dev, which would replace libomp-dev libomp5-14\..*--no-remove dejagnu\n.*make: check' \
  bootstrap MISSING='dejagnu libomp-19-dev' OTHER_LIBOMP='libomp-dev libomp5-14'
expect 'which is no reason to stop' 0 '^(?!.*apt-get: ).*leaving out libomp-19-dev.*make: check' \
  bootstrap MISSING=libomp-19-dev OTHER_LIBOMP=libomp-dev

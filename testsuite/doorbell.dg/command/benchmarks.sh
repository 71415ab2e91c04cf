# shellcheck shell=bash
# The check bundle's runner and the benchmarks work, with small inputs on the simulator. No time is judged.
source "${testsuite:?}/lib/script.sh"

needs 'GCC for gfx906' doorbell cc --arch=gfx906 gfortran -fopenmp "$testsuite/../examples/pi.f90" -o probe || exit 0
ln -s "$prefix" stage
expect 'the bundle is made' 0 '' "$testsuite/make-bundle" gfx906 '' --build="$PWD" --jobs=1 --compilers=gcc general/abort
mv doorbell-check moved
expect 'its runner passes good tests' 0 '^[1-9][0-9]* passed, 0 failed' moved/check --runtime=full,stock --jobs=1
sed -i 's/started/finished/' moved/tests/gcc/*/general/abort.c/full-1.case
expect 'and fails a bad one' 1 'FAIL: general/abort.c.*did not print: \^finished.* 1 failed' moved/check --jobs=1

compare=(moved/bench/compare --device=sim --small --rounds=1 --timeout=400)
expect 'all 18 cases of overhead pass' 0 '\n(\w+ +[0-9.]+\n){18}' "${compare[@]}" --cases=overhead --sides=full
expect 'the stock runtime is timed beside ours' 0 'gcc +plugin +gcc/plugin.*\n(\w+( +[0-9.]+){3}\n){2}geometric mean' \
  "${compare[@]}" --cases=empty,map3_4KiB --sides=gcc,plugin
expect "GCC's applications get their answers" 0 '\n(\w+ +[0-9.]+\n){5}\nstartup.*cold.*warm' \
  "${compare[@]}" --cases=apps,startup --sides=full
needs "Clang's benchmarks" test -d moved/bench/clang &&
  expect "so do Clang's" 0 '\n(\w+ +[0-9.]+\n){5}' "${compare[@]}" --cases=apps --sides=clang
expect 'every program of the wide benchmark gets its answers' 0 \
  'constructs/.*kernels/.*objects/.*fortran/.*openacc/.*openacc_fortran/.*one_core/.*four_processes/' \
  "${compare[@]}" --cases=wide --sides=full
expect 'its points are chosen by pattern' 0 'gcc/plugin.*\n(constructs/update_\w+_8B .*\n){2}geometric.* of 2 points' \
  "${compare[@]}" --cases=constructs --points='update_*_8B' --sides=gcc,plugin

printf '%s\n' 'gcc empty 20' 'llvm empty 10' 'full empty 5' 'full empty 6' 'gcc map3_1MiB 8' 'llvm map3_1MiB 9' 'full map3_1MiB 1' >record
expect 'the table takes the best round, and judges against the faster peer' 0 \
  'empty +20.00 +10.00 +5.00 +4.00 +2.00 +2.00 +2.5 MISSED\n.* 8.00 +2 met\ngeometric mean +5.66 +4.24 +4.00 +1 of 2 met' \
  moved/bench/compare --rounds=0 --record=record
printf '%s\n' 'gcc a/both 8' 'llvm a/both 4' 'full a/both 5' 'gcc b/alone 2' 'full b/alone 2.05' >record
expect 'a wide point that one peer cannot run is judged against the other' 0 \
  'faster/full: 1 of 2 points are more than 5% slower.*\n +a/both +4.00 +5.00 +0.80\n +b/alone +2.00 +2.05 +0.98' \
  moved/bench/compare --rounds=0 --record=record

# shellcheck shell=bash
# The report, the JSON trace and the page, on the example that wastes transfers and on its corrected form.
# shellcheck source=testsuite/lib/script.sh
. "${testsuite:?}/lib/script.sh"

needs "GCC's GCN compiler" doorbell cc --arch=gfx906 -- gcc -O2 -g -fopenmp "$testsuite/../examples/relax.c" -o relax ||
  exit 0
export OMP_TARGET_OFFLOAD=MANDATORY DOORBELL_DEVICE=sim

expect 'the report names the construct, and says that time is simulated' 0 \
  'in simulated time.* 8 [^\n]* 6\.0 MiB  target at relax\.c:\d+ in sweep\n.* 8 [^\n]* sweep \(region 0\)\n.*kernels +\|' \
  doorbell run --report '--trace=a page.html' ./relax
mv output report
expect 'it ranks the round trips first' 0 '1\. [^\n]*3\.5 MiB\.\s+level \(256\.0 KiB\) was mapped 8 times.*map\(tofrom: level\)' cat report
expect 'and then the constant input' 0 '2\. [^\n]*1\.8 MiB\.\s+goal .*#pragma omp target data map\(to: goal\)\n' cat report
expect 'the corrected program gets no advice' 0 'target data at relax\.c.*Advice: none' \
  env OMPI_COMM_WORLD_RANK=2 doorbell run --report --trace=trace.json ./relax fixed
expect "a rank's trace has its kernels" 0 '^8\n' grep -c '"cat":"kernel","name":"sweep (region 0)"' trace.2.json
expect 'the plugin alone finds the same waste' 0 'map\(tofrom: level\).*map\(to: goal\)' \
  doorbell run --runtime=plugin --report ./relax
expect 'a trace that cannot be written is refused' 1 'cannot write the trace to missing/trace.json: No such file' \
  doorbell run --trace=missing/trace.json ./relax
cp relax precious
expect 'so is one in the place of another file' 1 'precious: that file is not a trace' doorbell run --trace precious ./relax
expect 'which is left whole' 0 '' cmp relax precious
expect 'an earlier trace is replaced' 0 '' doorbell run '--trace=a page.html' --report ./relax
expect 'the stock runtime has no report to give' 0 '^doorbell: --report and --trace .*stock' doorbell run --runtime=stock --report true

sed 's/parallel for simd/parallel for/' "$testsuite/../examples/relax.c" >scalar.c
doorbell cc --arch=gfx906 -- gcc -O2 -no-pie -fno-inline -fopenmp scalar.c -o scalar
expect 'a loop without simd is flagged' 0 'Kernel sweep \(region 0\) works in one lane of every 64' \
  doorbell run --report ./scalar fixed
expect "without -g, addr2line finds a construct's offset" 0 '^sweep' \
  addr2line -fe scalar "$(grep -oP '  target at scalar\+\K\w+' output)"

needs Chromium command -v chromium || exit 0
cat 'a page.html' "$testsuite/doorbell.dg/trace/support/use-page.html" >used.html
expect 'in a browser the page draws, zooms, describes a kernel and shows the report' 0 \
  'Doorbell trace of relax.*id="report">report on relax.*id="verdict">painted, zoomed, restored; sweep \(region 0\): [^<]*groups of \d+ lanes' \
  env DBUS_{SYSTEM,SESSION}_BUS_ADDRESS=disabled: \
  timeout 100 chromium --headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run \
  --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile --dump-dom "file://$PWD/used.html"

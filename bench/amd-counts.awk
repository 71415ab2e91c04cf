# Sums Callgrind's profiles of amd-launch, one per runtime, in which each function is named with all of its callers.
# Variables: regions. The end of a file's name is its runtime, or `probe` for those that come first.

BEGIN {
  waiting = "_ZN8doorbell9Submitter4waitE|hsa_signal_wait_"
  # The simulator serves this call in the caller's thread, where the kernel would.
  in_driver = "(^|')ioctl'"
  case_count = split("empty scalar_tofrom map3_4KiB", cases)
}

FNR == 1 {
  runtime = FILENAME
  sub(/.*\./, "", runtime)
  if (runtime != "probe") runtimes[++runtime_count] = runtime
}

# ROCr's copies wait in functions that have no symbols. The probes show the public wait calling the same ones.
runtime == "probe" {
  if (/^fn=0x[0-9a-f]+'hsa_signal_wait_/ && !seen[address = substr($0, 4, 18)]++) waiting = waiting "|" address
  next
}

/^fn=/ {
  stack = substr($0, 4)
  row = match(stack, /(^|')case_[A-Za-z0-9_]+/) ? substr(stack, RSTART, RLENGTH) : ""
  sub(/'?case_/, "", row)
  row = row SUBSEP runtime
  is_counted = stack !~ in_driver && stack !~ waiting
  # In front of a plugin, libgomp does the same work whichever it is.
  is_libgomp = runtime != "full" && stack !~ /(^|')GOMP_OFFLOAD_|_ZN8doorbell/
}

/^cfn=/ { callee = substr($0, 5); sub(/'.*/, "", callee) }

/^calls=/ {
  calls = substr($1, 7)
  if (callee ~ /^hsa_/ && is_counted && stack !~ /(^|')hsa_/) hsa_calls[row] += calls
  if (callee == "ioctl" && is_counted) system_calls[row] += calls
  if (callee ~ /^(malloc|calloc|realloc|aligned_alloc|posix_memalign)$/ && is_counted && !is_libgomp) allocations[row] += calls
  getline # The call's inclusive cost, which the callee's own lines give too.
  next
}

/^[0-9]/ && is_counted {
  instructions[row] += $2
  if (!is_libgomp) own[row] += $2
  system_calls[row] += $3
}

END {
  print "Per region, outside the wait. `own` leaves out the program's and libgomp's share, where libgomp maps.\n"
  printf "%-14s %-7s %12s %8s %7s %8s %9s %12s %11s\n", "case", "runtime", "instructions", "of stock", "own", "of stock",
    "HSA calls", "system calls", "allocations"
  for (c = 1; c <= case_count; c++)
    for (r = 1; r <= runtime_count; r++) {
      row = cases[c] SUBSEP runtimes[r]
      stock = cases[c] SUBSEP "stock"
      plugin_share = runtimes[r] == "full" ? "" : sprintf("%7.0f %7.1f%%", own[row] / regions, 100 * own[row] / own[stock])
      printf "%-14s %-7s %12.0f %7.1f%% %16s %9.1f %12.1f %11.1f\n", cases[c], runtimes[r],
        instructions[row] / regions, 100 * instructions[row] / instructions[stock], plugin_share,
        hsa_calls[row] / regions, system_calls[row] / regions, allocations[row] / regions
    }
}

# Prints compare's table. Reads the file `cases`, then lines of "side case microseconds".

FNR == NR {
  if ($1 !~ /^#/) { names[++count] = $2; group[$2] = $1; goal[$2] = $3; versus[$2] = $4 }
  next
}
NF == 3 && $3 + 0 > 0 {
  if (!(($1, $2) in best) || $3 + 0 < best[$1, $2]) best[$1, $2] = $3 + 0
  ran[$1] = seen[$2] = 1
}

function time_of(side, name,    gcc, llvm) {
  if (side != "faster") return (side, name) in best ? best[side, name] : 0
  gcc = time_of("gcc", name); llvm = time_of("llvm", name)
  return gcc && llvm ? (gcc < llvm ? gcc : llvm) : 0
}

function speedup(peer, side, name) {
  return time_of(side, name) ? time_of(peer, name) / time_of(side, name) : 0
}

function figure(value) {
  return value ? sprintf(value < 100 ? "%.2f" : "%.0f", value) : "-"
}

function print_group(which, unit, scale,    i, k, name, ratio, logs, terms, line, met, judged, any) {
  for (i = 1; i <= count; i++) any += group[names[i]] == which && names[i] in seen
  if (!any) return

  line = sprintf("%-22s", which " (" unit ")")
  for (k = 1; k <= side_count; k++) line = line sprintf(" %9s", sides[k])
  for (k = 1; k <= ratio_count; k++) line = line sprintf(" %12s", peers[k] "/" ours[k])
  print line (which == "startup" ? "" : "   goal")

  for (i = 1; i <= count; i++) {
    name = names[i]
    if (group[name] != which || !(name in seen)) continue
    line = sprintf("%-22s", name)
    for (k = 1; k <= side_count; k++) line = line sprintf(" %9s", figure(time_of(sides[k], name) / scale))
    for (k = 1; k <= ratio_count; k++) {
      ratio = speedup(peers[k], ours[k], name)
      line = line sprintf(" %12s", figure(ratio))
      if (ratio) { logs[k] += log(ratio); terms[k]++ }
    }
    ratio = goal[name] == "-" ? 0 : speedup(versus[name], "full", name)
    if (ratio) {
      line = line sprintf(" %6s %s", goal[name], ratio >= goal[name] + 0 ? "met" : "MISSED")
      judged++; met += ratio >= goal[name] + 0
    }
    print line
  }

  if (which != "startup" && ratio_count) {
    line = sprintf("%-" (22 + 10 * side_count) "s", "geometric mean")
    for (k = 1; k <= ratio_count; k++) line = line sprintf(" %12s", figure(terms[k] ? exp(logs[k] / terms[k]) : 0))
    print line (judged ? sprintf("   %d of %d met", met, judged) : "")
  }
  print ""
}

END {
  split("gcc llvm plugin full clang", known, " ")
  for (i = 1; i <= 5; i++) if (known[i] in ran) sides[++side_count] = known[i]
  if ("gcc" in ran && "llvm" in ran) ran["faster"] = 1
  split("gcc plugin gcc full llvm full faster full llvm clang", pairs, " ")
  for (i = 1; i < 10; i += 2)
    if (pairs[i] in ran && pairs[i + 1] in ran) { peers[++ratio_count] = pairs[i]; ours[ratio_count] = pairs[i + 1] }

  print_group("overhead", "us", 1)
  print_group("apps", "ms", 1000)
  print_group("startup", "ms", 1000)

  floor = time_of("floor", "context")
  if (floor) print "A process that only starts a CUDA context takes " figure(floor / 1000) " ms."
  if (floor && time_of("full", "warm"))
    printf "Doorbell adds %.0f ms cold (goal: 1000), and %.0f%% warm (goal: 10%%).\n",
      (time_of("full", "cold") - floor) / 1000, 100 * (time_of("full", "warm") / floor - 1)
}

# Prints compare's table. Reads the file `cases`, then lines of "side case microseconds". The wide benchmark's
# cases are not listed one by one: each is named PROGRAM/POINT.

FNR == NR {
  if ($1 !~ /^#/) { names[++count] = $2; group[$2] = $1; goal[$2] = $3; versus[$2] = $4 }
  next
}
NF == 3 && $3 + 0 > 0 {
  if (!(($1, $2) in best) || $3 + 0 < best[$1, $2]) best[$1, $2] = $3 + 0
  if ($2 ~ /\// && !($2 in group)) { names[++count] = $2; group[$2] = "wide"; goal[$2] = "-" }
  ran[$1] = seen[$2] = 1
}

function time_of(side, name,    gcc, llvm) {
  if (side != "faster") return (side, name) in best ? best[side, name] : 0
  gcc = time_of("gcc", name); llvm = time_of("llvm", name)
  if (gcc && llvm) return gcc < llvm ? gcc : llvm
  return group[name] == "wide" ? gcc + llvm : 0  # LLVM has neither Fortran nor OpenACC here.
}

function speedup(peer, side, name) {
  return time_of(side, name) ? time_of(peer, name) / time_of(side, name) : 0
}

function figure(value) {
  return value ? sprintf(value < 100 ? "%.2f" : "%.0f", value) : "-"
}

# Takes "peer side peer side ...", and keeps the pairs that ran.
function choose_ratios(list,    pairs, i, last) {
  ratio_count = 0
  last = split(list, pairs, " ")
  for (i = 1; i < last; i += 2)
    if (pairs[i] in ran && pairs[i + 1] in ran) { peers[++ratio_count] = pairs[i]; ours[ratio_count] = pairs[i + 1] }
}

function print_group(which, unit, scale, width,    i, k, name, ratio, logs, terms, line, met, judged, any) {
  for (i = 1; i <= count; i++) any += group[names[i]] == which && names[i] in seen
  if (!any) return

  line = sprintf("%-" width "s", which " (" unit ")")
  for (k = 1; k <= side_count; k++) line = line sprintf(" %9s", sides[k])
  for (k = 1; k <= ratio_count; k++) line = line sprintf(" %13s", peers[k] "/" ours[k])
  print line (which ~ /startup|wide/ ? "" : "   goal")

  for (i = 1; i <= count; i++) {
    name = names[i]
    if (group[name] != which || !(name in seen)) continue
    line = sprintf("%-" width "s", name)
    for (k = 1; k <= side_count; k++) line = line sprintf(" %9s", figure(time_of(sides[k], name) / scale))
    for (k = 1; k <= ratio_count; k++) {
      ratio = speedup(peers[k], ours[k], name)
      line = line sprintf(" %13s", figure(ratio))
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
    line = sprintf("%-" (width + 10 * side_count) "s", "geometric mean")
    for (k = 1; k <= ratio_count; k++) line = line sprintf(" %13s", figure(terms[k] ? exp(logs[k] / terms[k]) : 0))
    print line (judged ? sprintf("   %d of %d met", met, judged) : "")
  }
  print ""
}

function print_worst(peer, side,    i, ratio, ratios, points, slower, shown, worst) {
  for (i = 1; i <= count; i++)
    if (group[names[i]] == "wide" && (ratio = speedup(peer, side, names[i]))) {
      ratios[i] = ratio; points++; slower += ratio < 1 / 1.05
    }
  if (!points) return
  printf "%s/%s: %d of %d points are more than 5%% slower. The worst:\n", peer, side, slower, points
  for (shown = 0; shown < points && (shown < 5 || shown < slower); shown++) {
    worst = 0
    for (i = 1; i <= count; i++) if (i in ratios && (!worst || ratios[i] < ratios[worst])) worst = i
    printf "  %-42s %9s %9s %13s\n", names[worst], figure(time_of(peer, names[worst])),
      figure(time_of(side, names[worst])), figure(ratios[worst])
    delete ratios[worst]
  }
  print ""
}

END {
  split("gcc llvm plugin full clang", known, " ")
  for (i = 1; i <= 5; i++) if (known[i] in ran) sides[++side_count] = known[i]
  if ("gcc" in ran && "llvm" in ran) ran["faster"] = 1
  choose_ratios("gcc plugin gcc full llvm full faster full llvm clang")
  print_group("overhead", "us", 1, 22)
  print_group("apps", "ms", 1000, 22)
  print_group("startup", "ms", 1000, 22)

  if ("gcc" in ran || "llvm" in ran) ran["faster"] = 1
  choose_ratios("gcc plugin faster plugin gcc full faster full llvm clang faster clang")
  print_group("wide", "us", 1, 44)
  print_worst("gcc", "plugin")
  print_worst("faster", "full")
  print_worst("faster", "clang")

  floor = time_of("floor", "context")
  if (floor) print "A process that only starts a CUDA context takes " figure(floor / 1000) " ms."
  if (floor && time_of("full", "warm"))
    printf "Doorbell adds %.0f ms cold (goal: 1000), and %.0f%% warm (goal: 10%%).\n",
      (time_of("full", "cold") - floor) / 1000, 100 * (time_of("full", "warm") / floor - 1)
}

# Draws the `overhead` cases as SVG: how much faster GCC's program is on Doorbell than on the faster stock runtime.
# Usage: awk -f chart.awk cases RECORD >chart.svg      (RECORD comes from `compare --record`)

FNR == NR {
  if ($1 == "overhead") { names[++count] = $2; goal[$2] = $3 }
  next
}
NF == 3 && $3 + 0 > 0 {
  side = $1 == "gcc" || $1 == "llvm" ? "peer" : $1
  if (!((side, $2) in best) || $3 + 0 < best[side, $2]) best[side, $2] = $3 + 0
}

function x_of(ratio) { return 190 + 90 * log(ratio < 1 ? 1 : ratio) / log(2) }

END {
  height = 22 * count + 50
  printf "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='%d' font-family='sans-serif' font-size='12'>\n", height
  print "<rect width='100%' height='100%' fill='white'/>"
  print "<text x='190' y='16'>Times faster than the faster of GCC's and LLVM's runtimes. The mark is the goal.</text>"
  for (ratio = 1; ratio <= 32; ratio *= 2)
    printf "<path d='M%d 24V%d' stroke='#ddd'/><text x='%d' y='%d' text-anchor='middle'>%dx</text>\n",
      x_of(ratio), height - 22, x_of(ratio), height - 8, ratio
  for (i = 1; i <= count; i++) {
    name = names[i]; y = 22 * i + 6; ratio = best["peer", name] / best["full", name]
    printf "<text x='182' y='%d' text-anchor='end'>%s</text>", y + 12, name
    printf "<rect x='190' y='%d' width='%d' height='16' fill='#4a7fb5'/>", y, x_of(ratio) - 190
    printf "<path d='M%d %dv20' stroke='black' stroke-width='2'/>", x_of(goal[name]), y - 2
    printf "<text x='%d' y='%d'>%.1f</text>\n", x_of(ratio > goal[name] + 0 ? ratio : goal[name]) + 6, y + 12, ratio
  }
  print "</svg>"
}

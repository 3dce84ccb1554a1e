#!/usr/bin/env bash
# Draws ratios.svg from the first table of performance.md, with gnuplot (Debian's gnuplot-nox).
set -euo pipefail
cd "$(dirname "$0")"

rows=$(sed -n '/^| work | baseline | times as fast |/,/^$/p' performance.md | sed '1,2d; /^$/d')

gnuplot <<SCRIPT
\$rows << ROWS
$rows
ROWS
set datafile separator "|"
set terminal svg size 800, 480 font "sans-serif,13" background "white" noenhanced
set output "ratios.svg"
unset key
unset mouse
set lmargin at screen 0.35
set border 1
set logscale x
set xrange [0.5:20000]
set yrange [|\$rows| - 0.4:-0.6]
set xtics (1, 10, 100, 1000, 10000) format "%g×" nomirror
set ytics scale 0
set xlabel "gpusimd's speed on the whole job, over the other program's"
set arrow from 1, graph 0 to 1, graph 1 nohead front
set style fill solid noborder
label(work, baseline) = sprintf("%s (%s)", trim(work), trim(baseline))
colour(ratio) = ratio < 1 ? 0xD9822B : 0x2B6CB0
plot \$rows using 4:0:(1):4:(\$0 - 0.35):(\$0 + 0.35):(colour(\$4)):ytic(label(strcol(2), strcol(3))) \\
         with boxxyerror linecolor rgb variable, \\
     \$rows using (\$4 > 1 ? \$4 : 1):0:(trim(strcol(4)) . "×") with labels left offset 0.5, 0
SCRIPT

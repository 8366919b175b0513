# What the pictures share. Each script is given `data`, a file from plots.awk, and `heading`.
set encoding utf8
set datafile separator tab
set border 0
set tics nomirror scale 0
set linetype 1 lc rgb '#d9480f' pt 13 ps 1.1 lw 3
colours = '#0072b2 #009e73 #cc79a7 #e6b800 #56b4e9 #7a4fbf #8c6d31 #444444'
do for [n=2:9] { set linetype n lc rgb word(colours, n - 1) pt 7 ps 0.55 lw 1.3 }
set linetype cycle 9
set style line 100 lc rgb '#e0e0e0' lw 1
canvas(height) = sprintf("set terminal svg size 900,%d font 'sans-serif,12' noenhanced background 'white'", height)

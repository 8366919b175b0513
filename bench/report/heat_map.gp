# White at 1, and deepest at a half and at twice. Black figures stay legible on every shade.
stats data using 1:2 nooutput
eval canvas(90 + 30 * STATS_max_y)
set title heading . ": Shale's CPU time ÷ the fastest peer's. Blue is faster, and red slower."
set xrange [0.5:STATS_max_x + 0.5]
set yrange [STATS_max_y + 0.5:0.5]
set palette defined (-1 '#54a0dc', 0 '#f8f8f8', 1 '#f06e50')
set cbrange [-1:1]
unset colorbox
unset key
plot data using 1:2:(0.48):(0.47):(log($3) / log(2)):xtic(4):ytic(5) with boxxyerror fill solid noborder palette, \
    data using 1:2:(sprintf($3 < 9.995 ? '%.2f' : '%.0f', $3)) with labels font ',11'

#!/bin/sh
# Tune a program that is not Python: here, a few lines of awk that throw a ball against the wind.
# It writes throws.db and throws.db-trials/ in the current directory. Run it again and nothing
# is repeated; raise --trials and it goes on.
set -eu

simulation='BEGIN {
    vx = speed * cos(angle * 3.14159265 / 180); vy = speed * sin(angle * 3.14159265 / 180)
    drag = ball == "smooth" ? 0.02 : 0.01
    for (y = 0; y >= 0; y += vy / 100) {
        slowing = drag * sqrt(vx * vx + vy * vy)
        vx -= slowing * vx / 100; vy -= (9.81 + slowing * vy) / 100
        x += vx / 100; top = y > top ? y : top
        print x, y > (out "/path.txt")
    }
    # The last line is the result: the distance, and how far the ball rose over a 12 m ceiling.
    printf "{\"value\": %f, \"constraints\": {\"ceiling\": %f}}\n", x, top - 12
}'

tune-study run throws.db --name throw --maximize --trials 40 --seed 0 --jobs 2 --quiet \
    --trial-timeout 1m --keep-best 3 \
    -p angle=float:5:85 -p speed=float:10:40 -p ball=choice:smooth,dimpled \
    -- awk -v angle={angle} -v speed={speed} -v ball={ball} -v out={directory} "$simulation"

tune-study show throws.db --name throw --format csv > throws.csv

# An experiment that you carry out yourself: ask what to try, and tell the result, days later.
tune-study ask throws.db --name field --maximize -p angle=int:5:85 --batch 2
tune-study list throws.db

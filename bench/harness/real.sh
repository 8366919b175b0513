# shellcheck shell=sh disable=SC2154,SC2034
# Sourced by bench/run: the real programs, which are timed in pairs.

# measure_program COMMAND...
measure_program() {
    options=--same-output
    measure pairs 2 "$@"
}

run_clang() {
    need clang++-19 clang-19 && need "$googletest" googletest || return 0
    with_googletest_flags measure_program clang++-19 -O2 -c -o - \
        "$googletest/googletest/src/gtest-filepath.cc"
}

run_python() {
    need /usr/bin/python3 python3 || return 0
    measure_program env PYTHONMALLOC=malloc PYTHONHASHSEED=0 /usr/bin/python3 -B \
        "$workloads/parse.py"
}

run_lua() {
    need lua5.4 lua5.4 || return 0
    measure_program lua5.4 "$workloads/trees.lua"
}

run_sqlite() {
    need sqlite3 sqlite3 || return 0
    measure_program sqlite3 -bail -init /dev/null :memory: ".read \"$workloads/database.sql\""
}

run_pyarrow() {
    need_conda_package pyarrow-core pyarrow-core libarrow-compute libarrow-acero || return 0
    measure_program env ARROW_DEFAULT_MEMORY_POOL=system "$build/peers/pyarrow-core/bin/python" \
        -I "$workloads/columns.py"
}

# Each tile takes 150 KiB, and each step makes a new one. It prints digests: to print images it would
# briefly map a file, whose pages could be taken for the heap's.
run_imagemagick() {
    need convert-im6 imagemagick || return 0
    measure_program convert-im6 -limit thread 1 logo: -duplicate 23 -crop 160x120 +repage \
        -sample 150% -rotate 90 -bordercolor gray -border 4 -flop -scale 50% -format '%#' info:
}

print_redis_commands() {
    awk 'BEGIN {
        for (n = 0; n < 512; n++) text = text "x"
        for (n = 0; n < 100000; n++) {
            key = n * 7919 % 60000
            print "SET string:" key, substr(text, 1, 8 + n * 31 % 500)
            print "APPEND log:" n % 2000, substr(text, 1, 8 + n % 50)
            print "RPUSH list:" n % 500, substr(text, 1, 8 + n % 90)
            print "HSET hash:" n % 1500, "field" key, substr(text, 1, 8 + n % 120)
            print "ZADD ranks:" n % 20, key, "member" n
            if (n % 3 == 0) print "DEL string:" n * 104729 % 60000
            if (n % 2 == 0) print "LPOP list:" n % 499
        }
    }'
}

run_redis() {
    need redis-server redis-server && need redis-cli redis-tools &&
        all_take_effect redis-server --version || return 0
    print_redis_commands >"$scratch/commands"
    client="'$workloads/feed-redis' '$scratch/commands' '$scratch/socket.{}'"
    measure pairs 2 redis-server --port 0 --unixsocket "$scratch/socket.{}" --save '' \
        --dir "$scratch" --maxmemory 1gb --disable-thp no
}

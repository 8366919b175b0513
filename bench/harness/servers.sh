# shellcheck shell=sh disable=SC2154,SC2034
# Sourced by bench/run: the long-running programs. Each listens on a Unix socket only, and is driven
# and stopped by bench_traffic. The contenders run side by side.

# write_traffic BURSTS HEAVY_REQUEST LIGHT_REQUEST
write_traffic() {
    for rest in "light 10 $3|silence 2|count|mean held" 'silence 5|count|mean silent'; do
        for _ in $(seq "$1"); do printf 'load %s\n' "$2"; done
        printf '%s\n' "$rest" | tr '|' '\n'
    done >"$scratch/traffic"
}

# serve PROTOCOL SOCKET CONNECTIONS COMMAND...
serve() {
    client="exec '$programs/bench_traffic' $1 '$2' $3 <'$scratch/traffic'"
    shift 3
    measure_own together 1 "$@"
}

# serve_lines CONNECTIONS BURSTS COMMAND...: the command takes its socket last.
serve_lines() {
    connections=$1
    write_traffic "$2" heavy light
    shift 2
    all_take_effect "$1" --version || return 0
    serve lines "$scratch/$workload.{}" "$connections" "$@" "$scratch/$workload.{}"
}

run_numpy() {
    need /usr/lib/python3/dist-packages/numpy python3-numpy || return 0
    serve_lines 1 4 /usr/bin/python3 -B "$workloads/numpy_server.py"
}

run_jvm() {
    need javac default-jdk-headless || return 0
    note Programs "$(java --version | awk 'NR == 1 { print $1, $2 }')"
    javac -d "$scratch" "$workloads/Buffers.java" || die "cannot compile Buffers.java"
    serve_lines 4 3 java -Xmx64m -XX:MaxDirectMemorySize=1g -XX:-UsePerfData -cp "$scratch" Buffers
}

run_ruby() {
    need /usr/bin/ruby ruby || return 0
    serve_lines 8 3 /usr/bin/ruby "$workloads/server.rb"
}

run_node() {
    need /usr/bin/node nodejs || return 0
    serve_lines 4 3 /usr/bin/node --expose-gc "$workloads/server.js"
}

# PostgreSQL refuses to run as root. Each contender gets a copy of one new cluster.
run_postgres() {
    need /usr/lib/postgresql/*/bin/postgres postgresql || return 0
    server=$(first_file /usr/lib/postgresql/*/bin/postgres) clusters=$scratch/postgres
    mkdir -m 700 "$clusters"
    set -- env -C "$clusters"
    if [ "$(id -u)" -eq 0 ]; then
        chmod o+x "$scratch"
        chown postgres "$clusters"
        set -- "$@" setpriv --reuid postgres --regid postgres --clear-groups --pdeathsig TERM
    fi
    all_take_effect "$@" "$server" --version || return 0
    "$@" "${server%/*}/initdb" -N -U postgres -A trust new >>"$log" 2>&1 || die "initdb failed"
    write_traffic 3 "SELECT sum(length(note)) FROM (SELECT repeat('0123456789', 20 + n % 50) AS note \
FROM generate_series(1, 120000) n ORDER BY n * 7919 % 100003, note) sorted" \
        "SELECT count(*) FROM pg_class WHERE relname LIKE 'pg_a%'"
    # shellcheck disable=SC2016 # The measured shell expands its own script.
    serve postgres "$clusters/{}/.s.PGSQL.5432" 8 "$@" sh -c 'cp -Rp new "$1" &&
        exec "$0" -D "$1" -k "$PWD/$1" -h "" -c work_mem=128MB -c jit=off -c fsync=off' "$server" {}
    rm -rf "$clusters"
}

# serve_redis OPTION...
serve_redis() {
    need redis-server redis-server && all_take_effect redis-server --version || return 0
    serve lines "$scratch/$workload.{}" 1 redis-server --port 0 --save '' --dir "$scratch" \
        --unixsocket "$scratch/$workload.{}" --busy-reply-threshold 0 "$@"
}

# A burst stores 120,000 new values of 100 to 2,000 bytes, and deletes 19 in 20 of them.
run_redis_server() {
    write_traffic 2 "EVAL \"local burst = redis.call('INCR', 'bursts') .. ':' \
local text = string.rep('x', 2000) math.randomseed(1) \
for n = 1, 120000 do redis.call('SET', burst .. n, text:sub(math.random(1900))) end \
for n = 1, 120000 do if math.random(20) > 1 then redis.call('DEL', burst .. n) end end \
return 0\" 0" "SET session 0123456789012345678901234567890123456789012345678901234567890123456789"
    serve_redis
}

# Six phases, each of which writes twice the limit in values that span two doublings. Redis evicts
# only between commands, so a phase comes in eight of them. One write in four reads an older key.
run_redis_lru() {
    for least in 128 1024 4096 256 2048 512; do
        for _ in 1 2 3 4 5 6 7 8; do
            printf 'load EVAL "%s" 0 %s\n' "local least, written = tonumber(ARGV[1]), 0 \
local text, key = string.rep('x', 4 * least), tonumber(redis.call('GET', 'last') or 0) \
math.randomseed(key) while written < 2^24 do key = key + 1 \
local size = math.random(least, 4 * least) written = written + size \
redis.call('SET', 'k' .. key, text:sub(1, size)) \
if key % 4 == 0 then redis.call('TOUCH', 'k' .. math.random(key)) end end \
return redis.call('SET', 'last', key)" "$least"
        done
        printf 'light 1 SET session 1\ncount\n'
    done >"$scratch/traffic"
    echo 'mean held' >>"$scratch/traffic"
    serve_redis --maxmemory 64mb --maxmemory-policy allkeys-lru --maxmemory-eviction-tenacity 100
}

run_rocksdb() {
    need db_bench rocksdb-tools && all_take_effect db_bench --version || return 0
    measure together 1 db_bench --benchmarks=fillrandom,waitforcompaction,readrandomwriterandom \
        --num=100000 --threads=2 --value_size=1000 --cache_size=134217728 --seed=1 \
        --write_buffer_size=16777216 --disable_wal --compression_type=none "--db=$scratch/rocksdb.{}"
    rm -rf "$scratch"/rocksdb.*
}

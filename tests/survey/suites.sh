# shellcheck shell=sh
# Other projects' own tests, and runtimes under load.

# A test that fails on glibc too, as some do for root, is a result like any other.
test_cpython() {
    PYTHONMALLOC=malloc /usr/bin/python3 -m test -v --timeout 600 "$@" >log 2>&1 || true
    grep -aq '^Tests result: ' log || { tail -n 40 log && exit 1; }
    grep -aq '^OK' log
    if grep -aE '^test test_[a-z0-9_]* crashed' log; then exit 1; fi # As a missing module does.
    grep -aE '^(Ran [0-9]+ tests?|OK|FAILED|FAIL:|ERROR:|Tests result:|shale:)' log |
        sed 's/ in [0-9.]*s$//'
}

# The first run, on glibc, builds each program and leaves it for the others.
test_googletest() {
    root=/usr/src/googletest
    for file; do
        program=../${file#*/}
        [ -f "$program" ] || g++ -w -I"$root/googletest" -I"$root/googlemock" \
            "$root/${file%/*}/test/${file#*/}.cc" -lgmock_main -lgmock -lgtest -pthread -o "$program"
        "$program" --gtest_print_time=0 >log 2>&1 || { tail -n 40 log && exit 1; }
        grep -aE '^(\[ +(OK|PASSED|FAILED|SKIPPED) +\]|PASS|shale:)' log
    done
}

# Nothing connects until this very server has said that the port is its own.
start_redis() {
    for port in $(seq $((20000 + $$ % 10000)) $((20020 + $$ % 10000))); do
        : >server.log
        timeout 900 redis-server --bind 127.0.0.1 --port "$port" --dir . --save '' \
            --maxmemory 512mb --enable-debug-command local >>server.log 2>&1 &
        server=$!
        trap 'kill "$server" 2>/dev/null' EXIT
        while kill -0 "$server" 2>/dev/null; do
            if grep -q 'Ready to accept connections' server.log; then return; fi
            sleep 0.1
        done
        grep -q 'Address already in use' server.log || break
    done
    cat server.log
    exit 1
}

stop_redis() {
    ask shutdown nosave
    wait "$server"
    trap - EXIT
    if grep -E 'shale:|terminated by signal|saving error' server.log; then exit 1; fi
}

ask() {
    redis-cli -e -h 127.0.0.1 -p "$port" "$@"
}

await_save() {
    while ask info persistence | grep -q '^rdb_bgsave_in_progress:1'; do sleep 0.1; done
    ask info persistence | grep '^rdb_last_bgsave_status:ok'
}

load_redis() {
    start_redis
    ask debug populate 50000 seeded 100
    ask debug digest
    for size in 10 700 3000; do
        ask bgsave
        redis-benchmark -h 127.0.0.1 -p "$port" -q -c 16 -P 8 -n "$1" -r 20000 -d "$size" \
            -t set,get,incr,lpush,rpop,sadd,hset,zadd,zpopmin >benchmark.log
        await_save
    done
    ask eval "local sum = 0
        for _, key in ipairs(redis.call('keys', 'counter:*')) do sum = sum + redis.call('get', key) end
        return sum >= $((3 * $1))" 0 | grep -x 1
    ask bgsave
    await_save
    saved=$(ask debug digest)
    stop_redis
    start_redis
    [ "$(ask debug digest)" = "$saved" ]
    echo "The background save holds the same data."
    stop_redis
}

run_node() { # as node, in CI
    cat >work.cjs <<'END'
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");
const { createHash } = require("crypto");
const { promisify } = require("util");
const zlib = require("zlib");

async function pack(seed) {
    const parts = [];
    for (let i = 1; i <= 300; i++)
        parts.push(Buffer.alloc((i * seed * 7919) % 100000 + 1, JSON.stringify({ seed, i })));
    const packed = await Promise.all(parts.map((part) => promisify(zlib.gzip)(part)));
    const whole = new Uint8Array(Buffer.concat(packed));
    parentPort.postMessage(whole, [whole.buffer]);
}

async function main() {
    const results = await Promise.all([1, 2, 3, 4].map((seed) => new Promise((resolve) =>
        new Worker(__filename, { workerData: seed }).on("message", resolve))));
    for (const result of results)
        console.log(createHash("sha256").update(zlib.gunzipSync(result)).digest("hex"));
    console.log(require("child_process").execSync("echo child").toString());
}

isMainThread ? main() : pack(workerData);
END
    node work.cjs
}

# The JVM compiles the source itself. Its compilers, zlib and direct buffers all use malloc.
run_jvm() { # as java, in CI
    cat >Work.java <<'END'
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.zip.*;

public class Work {
    static long pack(int seed) {
        Random random = new Random(seed);
        CRC32 sum = new CRC32();
        for (int i = 0; i < 40; i++) {
            ByteBuffer input = ByteBuffer.allocateDirect(1 + random.nextInt(200000));
            for (int at = 0; at < input.capacity(); at += 97)
                input.put(at, (byte) random.nextInt());
            ByteBuffer output = ByteBuffer.allocateDirect(input.capacity() + 1000);
            Deflater deflater = new Deflater(1);
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
            deflater.end();
            sum.update(output.flip());
        }
        System.gc();
        return sum.getValue();
    }

    public static void main(String[] arguments) throws Exception {
        List<FutureTask<Long>> tasks = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            final int seed = i;
            tasks.add(new FutureTask<>(() -> pack(seed)));
            new Thread(tasks.get(i)).start();
        }
        for (FutureTask<Long> task : tasks)
            System.out.println(task.get());
    }
}
END
    java -Xmx512m -XX:+UseG1GC -XX:-UsePerfData Work.java
}

run_cpython() { # as python3, in CI
    test_cpython test_thread test_threading_local test_fork1 test_mmap test_ctypes
    test_cpython test_subprocess -m 'test_preexec*' -m 'test_stdout*' -m 'test_communicate'
}

run_cpython_processes() { # as python3
    test_cpython test_threading test_subprocess test_wait4 test_queue test_gc
}

run_cpython_data() { # as python3
    test_cpython test_list test_dict test_set test_bytes test_array test_deque test_re test_json \
        test_pickle test_zlib test_lzma test_decimal test_ast
}

run_googletest() { # as googletest-death-test-test, in CI
    test_googletest googletest/googletest-death-test-test googletest/gtest_stress_test
}

run_googletest_full() { # as gtest_unittest
    test_googletest googletest/gtest_unittest googletest/googletest-port-test \
        googletest/googletest-printers-test googlemock/gmock-spec-builders_test \
        googlemock/gmock_stress_test
}

run_redis() { # as redis-server, in CI
    load_redis 8000
}

run_redis_full() { # as redis-server
    load_redis 80000
}

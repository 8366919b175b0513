# shellcheck shell=sh
# The headline programs, whose output must be the same to the byte.

googletest=/usr/src/googletest/googletest

compile() {
    clang++-19 -I"$googletest" -I"$googletest/include" -c "$@"
}

run_clang() { # as clang++-19, in CI
    compile -O2 -g "$googletest/src/gtest-port.cc" -o port.o
    sha256sum port.o
}

# The first run, on glibc, makes the bitcode and leaves it for the others.
run_lld() { # as ld.lld-19, in CI
    for file in src/gtest-all src/gtest_main samples/sample1 samples/sample1_unittest; do
        object=../${file#*/}.o
        [ -f "$object" ] || compile -O1 -flto=thin "$googletest/$file.cc" -o "$object"
    done
    clang++-19 -flto=thin -O1 --ld-path="$(command -v ld.lld-19)" -Wl,--threads=4,--thinlto-jobs=4 \
        ../*.o -o linked
    sha256sum linked
    ./linked --gtest_print_time=0
}

run_python() { # as python3, in CI
    PYTHONMALLOC=malloc PYTHONHASHSEED=1 /usr/bin/python3 - <<'END'
import ast, concurrent.futures, glob, hashlib, json, os, pickle, zlib

def digest(path):
    with open(path, "rb") as source:
        tree = pickle.loads(pickle.dumps(ast.parse(source.read())))
    words = json.loads(json.dumps(ast.dump(tree).split()))
    return hashlib.sha256(zlib.compress(" ".join(sorted(words)).encode())).hexdigest()

paths = sorted(glob.glob(os.path.dirname(os.__file__) + "/[a-d]*.py"))
assert len(paths) > 20
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(*pool.map(digest, paths), sep="\n")
END
}

run_sqlite() { # as sqlite3, in CI
    sqlite3 -bail -init /dev/null data.db <<'END'
PRAGMA threads = 4;
PRAGMA synchronous = OFF;
CREATE TABLE item (id INTEGER PRIMARY KEY, kind INTEGER, body TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
INSERT INTO item SELECT i, i * 7919 % 1000, printf('%d %.*c', i * 104729 % 99991, i % 300, 'x') FROM n;
CREATE INDEX by_body ON item (body);
DELETE FROM item WHERE id % 3 = 0;
UPDATE item SET body = body || body WHERE kind < 100;
VACUUM;
SELECT kind / 100, count(*), hex(sha3(group_concat(body)))
    FROM (SELECT * FROM item ORDER BY kind / 100, id) GROUP BY 1;
PRAGMA integrity_check;
END
    sha256sum data.db
}

run_git() { # as git, in CI
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    export GIT_AUTHOR_DATE='2020-01-01 00:00:00 +0000' GIT_COMMITTER_DATE='2020-01-01 00:00:00 +0000'
    git init -q -b main first
    cd first || exit
    git config user.name test
    git config user.email test@example.invalid
    cp -R "$googletest/src" "$googletest/include" .
    for word in the const return test string; do
        sed -i "s/$word/&_/" src/*.cc
        git add -A
        git commit -q -m "Mark $word"
    done
    git -c pack.threads=4 gc -q --aggressive
    git clone -q --no-local . ../second
    cd ../second || exit
    git fsck --strict --no-progress
    git log -p >../log
    git blame src/gtest.cc >../blame
    git grep --threads 4 -n Test >../matches
    sha256sum ../log ../blame ../matches
}

run_pipeline() { # as sort, in CI
    bash -e -o pipefail -s "$googletest" <<'END'
find "$1" -name '*.cc' -print0 | sort -z | xargs -0 cat | tr -cs 'A-Za-z_' '\n' |
    sort --parallel=4 -S 8M | uniq -c | sort -k1,1nr -k2 | awk '{ print $2, $1 }' |
    sed 's/_/-/g' | xz -T2 --block-size=32KiB | xz -d | gzip -n | gzip -d >words
head -n 5 words
sha256sum words
END
}

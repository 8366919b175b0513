# shellcheck shell=sh
# shellcheck disable=SC2016 # Quoted variables are other languages'.
# Interpreters, runtimes and shells, with native modules where they have them.

# PHP opens its modules with RTLD_DEEPBIND. Without its own allocator, all it does goes to malloc.
run_php() { # as php8.2, in CI
    cat >work.php <<'END'
<?php
$base = new PDO("sqlite::memory:");
$base->exec("CREATE TABLE item (word TEXT)");
$insert = $base->prepare("INSERT INTO item VALUES (?)");
for ($i = 0; $i < 20000; $i++)
    $insert->execute([mb_strtoupper(iconv("UTF-8", "UTF-8", "wörd " . $i * 7919 % 1009))]);
$rows = $base->query("SELECT word, count(*) FROM item GROUP BY 1")->fetchAll();
echo md5(gzuncompress(gzcompress(json_encode($rows)))), " ", (new finfo)->buffer("<?php ?>"), "\n";
END
    php8.2 work.php
    USE_ZEND_ALLOC=0 php8.2 work.php
}

run_php_modules() { # as php8.2
    php8.2 -d opcache.enable_cli=1 -d ffi.enable=1 <<'END'
<?php
$page = new DOMDocument;
$page->loadXML("<list>" . str_repeat("<item n='1'>text</item>", 20000) . "</list>");
echo (new DOMXPath($page))->evaluate("sum(//@n)"), " ", md5(gmp_strval(gmp_fact(20000))), "\n";
$libc = FFI::cdef("void *strdup(const char *); void free(void *);", "libc.so.6");
for ($i = 0; $i < 1000; $i++) $libc->free($libc->strdup("text $i"));
END
}

foreign_calls='
import ctypes
libc = ctypes.CDLL("libc.so.6")
libc.strdup.restype = libc.malloc.restype = ctypes.c_void_p
for i in range(2000):
    libc.free(ctypes.c_void_p(libc.strdup(b"text") if i % 2 else libc.malloc(i)))
'

run_python_deep() { # as python3, in CI
    python3 -c "$foreign_calls"
    PYTHONMALLOC=malloc python3 - <<END
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_DEEPBIND)
import bz2, decimal, hashlib, lzma, sqlite3
$foreign_calls
base = sqlite3.connect(":memory:")
base.execute("CREATE TABLE item (number)")
base.executemany("INSERT INTO item VALUES (?)", ((str(decimal.Decimal(i).sqrt()),) for i in range(9000)))
text = "".join(base.iterdump()).encode()
print(hashlib.sha256(lzma.decompress(lzma.compress(bz2.compress(text)))).hexdigest())
END
}

run_numpy() { # as python3
    python3 - <<'END'
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_DEEPBIND)
import cffi, numpy
matrix = numpy.random.default_rng(1).random((400, 400))
print(round(numpy.linalg.svd(matrix)[1][0], 6), numpy.unique(numpy.arange(3000000) % 9973).size)
calls = cffi.FFI()
calls.cdef("char *strdup(const char *); void free(void *);")
libc = calls.dlopen("c")
print(sum(len(calls.string(calls.gc(libc.strdup(b"x" * i), libc.free))) for i in range(2000)))
END
}

run_pypy() { # as pypy3
    pypy3 -c "$foreign_calls
import hashlib, json, sqlite3, zlib
text = json.dumps({str(i): [i] * (i % 20) for i in range(100000)}).encode()
print(hashlib.sha256(zlib.compress(text)).hexdigest(), *sqlite3.connect('').execute('SELECT 1'))"
}

run_ruby() { # as ruby
    ruby -rjson -rzlib -rdigest -ropenssl -rfiddle -ryaml <<'END'
sums = (1..4).map do |seed|
  Thread.new do
    table = (1..5000).to_h { |i| ["key #{i * seed}", "x" * (i % 300)] }
    Digest::SHA256.hexdigest(Zlib.deflate(JSON.generate(YAML.load(table.to_yaml))))
  end
end
puts sums.map(&:value), OpenSSL::HMAC.hexdigest("SHA256", "key", "text")
strdup = Fiddle::Function.new(Fiddle.dlopen("libc.so.6")["strdup"], [:voidp], :voidp)
1000.times { Fiddle.free(strdup.call("text").to_i) }
$stdout.flush
Process.wait(fork { GC.compact; puts "child" })
END
}

run_perl() { # as perl
    perl -Mthreads -MStorable=dclone -MDigest::SHA=sha256_hex -MCompress::Zlib -e '
        my @threads = map { threads->create(sub {
            my %table = map { $_ * $_[0] => ["x" x ($_ % 200)] } 1 .. 30000;
            my $copy = dclone(\%table);
            sha256_hex(compress(join "", map { $_, $copy->{$_}[0] } sort keys %$copy));
        }, $_) } 1 .. 4;
        print $_->join, "\n" for @threads'
}

run_r() { # as R
    Rscript -e 'set.seed(1); x <- runif(200000); y <- 3 * x + rnorm(200000)
        print(round(coef(lm(y ~ x)), 4)); print(length(table(paste(round(x, 3)))))
        print(unlist(parallel::mclapply(1:2, function(n) length(unique(1:1e6 %% (n * 999))))))'
}

lua_work='local lpeg, json = require "lpeg", require "cjson"
local list = {}
for i = 1, 100000 do list[i] = ("x"):rep(i % 50) .. i end
local text = table.concat(json.decode(json.encode(list)), ",")
print(#text, #lpeg.Ct((lpeg.C((1 - lpeg.P ",") ^ 1) + 1) ^ 0):match(text))'

run_lua() { # as lua5.4
    lua5.4 -e "$lua_work"
}

run_luajit() { # as luajit
    luajit -e "$lua_work" -e 'local ffi = require "ffi"
        ffi.cdef "char *strdup(const char *); void free(void *);"
        for i = 1, 100000 do ffi.gc(ffi.C.strdup("text"), ffi.C.free) end'
}

run_tcl() { # as tclsh
    tclsh <<'END'
package require sqlite3
sqlite3 base :memory:
base eval {CREATE TABLE item (word)}
for {set i 0} {$i < 50000} {incr i} {
    set word [string repeat $i [expr {$i % 9}]]; base eval {INSERT INTO item VALUES ($word)}
}
puts [zlib crc32 [lsort [base eval {SELECT word FROM item}]]]
END
}

run_guile() { # as guile-3.0
    guile-3.0 -c '(use-modules (ice-9 threads))
        (define (factorial n) (if (zero? n) 1 (* n (factorial (- n 1)))))
        (write (par-map (lambda (n) (string-length (number->string (factorial n)))) (iota 8 3000)))'
}

# +Mea min turns off Erlang's own allocators.
run_erlang() { # as beam.smp
    erl +Mea min -noshell -eval 'Self = self(),
        [spawn(fun() -> Self ! {N, crypto:hash(md5, term_to_binary(lists:seq(1, N * 500)))} end)
            || N <- lists:seq(1, 200)],
        io:format("~p~n", [erlang:phash2([receive {N, Sum} -> Sum end || N <- lists:seq(1, 200)])]),
        halt().'
}

run_sbcl() { # as sbcl
    sbcl --noinform --non-interactive --eval '(print (mapcar (function sb-thread:join-thread)
        (loop repeat 4 collect (sb-thread:make-thread (lambda ()
            (loop for size from 1 to 20000 do (free-alien (make-alien char size))
                sum (length (make-list (mod size 500)))))))))'
}

run_prolog() { # as swipl
    swipl -q -t halt -g 'forall(between(1, 100000, N), (K is N mod 997, assertz(fact(K, N)))),
        concurrent_maplist([Key, Sum]>>aggregate_all(sum(V), fact(Key, V), Sum), [1, 2, 3, 4], Sums),
        retractall(fact(_, _)), print(Sums), nl'
}

run_ocaml() { # as ocamlrun
    cat >work.ml <<'END'
#load "str.cma";;
let list = List.init 100000 (fun i -> Str.global_replace (Str.regexp "1+") "one" (string_of_int i));;
Gc.compact ();;
print_endline (Digest.to_hex (Digest.string (Marshal.to_string (List.sort compare list) [])));;
END
    ocaml work.ml
}

run_mono() { # as mono
    cat >work.cs <<'END'
using System.Linq;
using System.Runtime.InteropServices;
class Work {
    [DllImport("libc")] static extern string strdup(string text); // The marshaller frees it.
    static void Main() {
        System.Console.WriteLine(Enumerable.Range(1, 200000).AsParallel().Sum(i => strdup("n" + i).Length));
    }
}
END
    mcs work.cs
    mono work.exe
}

run_java() { # as java
    cat >Work.java <<'END'
public class Work {
    static native String copy(String text);
    public static void main(String[] arguments) {
        System.load(arguments[0]);
        System.out.println(java.util.stream.IntStream.range(0, 300000).parallel()
            .map(i -> copy("n" + i).length()).sum());
    }
}
END
    cat >native.c <<'END'
#include <jni.h>
#include <stdlib.h>
#include <string.h>
jstring Java_Work_copy(JNIEnv *java, jclass work, jstring text) {
    const char *bytes = (*java)->GetStringUTFChars(java, text, NULL);
    char *copy = strdup(bytes);
    jstring result = (*java)->NewStringUTF(java, copy);
    (*java)->ReleaseStringUTFChars(java, text, bytes);
    free(copy);
    return result;
}
END
    kit=$(dirname "$(realpath "$(command -v javac)")")/..
    gcc -shared -fPIC -I"$kit/include" -I"$kit/include/linux" native.c -o native.so
    javac Work.java
    java -XX:NativeMemoryTracking=summary Work "$PWD/native.so"
}

run_emacs() { # as emacs
    words 30000 >text
    emacs -Q --batch text --eval '(progn (sort-lines nil (point-min) (point-max))
        (goto-char 1) (while (re-search-forward "x\\([0-9]\\)" nil t) (replace-match "\\1y"))
        (garbage-collect) (princ (secure-hash (quote sha256) (current-buffer))))' 2>log
}

run_vim() { # as vim
    words 30000 >text
    vim -u NONE -N -es -c 'sort | %s/x\(\d\)/\1y/ | g/7y/m0' -c wq text
    sha256sum text
}

run_gawk() { # as gawk
    words 200000 | gawk -M -l ordchr '{ seen[$1] = seen[$1] $2 }
        END { count = asort(seen); print count, seen[count], ord("a"), 7 ^ 200 }'
}

run_jq() { # as jq
    words 50000 | jq -Rcn '[inputs | split(" ")] | group_by(.[1]) | map(length) | unique'
}

run_zsh() { # as zsh
    zsh -fc 'zmodload zsh/mathfunc zsh/regex; typeset -A seen
        for i in {1..20000}; do [[ $i =~ "7+" ]] && seen[$MATCH]+=$((int(sqrt(i)))); done
        print ${(ko)seen} ${#seen[7]} $(print child)'
}

run_tcsh() { # as tcsh
    tcsh -f <<'END'
set list = (`seq 3000`)
set odd = (`echo $list | tr ' ' '\n' | grep '[13579]$'`)
echo $#odd $odd[1500]
END
}

run_ksh() { # as ksh93
    ksh93 -c 'typeset -A seen; for ((i = 0; i < 50000; i++)); do seen[k$((i % 997))]+=$i; done
        print ${#seen[@]} $(print ${#seen[k1]})'
}

run_fish() { # as fish
    fish -N -c 'for i in (seq 3000); set -a list (string repeat -n (math $i % 9 + 1) $i); end
        string join , $list | string match -ar "7+" | count'
}

# shellcheck shell=sh
# Compilers, linkers and other tools.

write_cxx() {
    cat >work.cpp <<'END'
#include <iostream>
#include <map>
#include <string>
int main() {
    std::map<std::string, int> seen;
    for (std::string word; std::cin >> word;) seen[word]++;
    std::cout << seen.size() << '\n';
}
END
}

run_gcc() { # as lto1
    write_cxx
    g++ -O2 -flto -frandom-seed=1 work.cpp -o work
    words 50000 | ./work
    sha256sum work
}

run_gold() { # as ld.gold
    write_cxx
    g++ -fuse-ld=gold -static-libstdc++ -Wl,--threads,--icf=all work.cpp -o work
    words 50000 | ./work
}

# mold has mimalloc inside.
run_mold() { # as ld.mold+malloc
    write_cxx
    g++ -fuse-ld=mold -static-libstdc++ work.cpp -o work
    words 50000 | ./work
}

run_gfortran() { # as f951
    cat >work.f90 <<'END'
integer, allocatable :: list(:)
integer(8) :: total = 0
!$omp parallel do private(list) reduction(+:total) num_threads(4)
do i = 1, 5000
    list = [(j, j = 1, i)]
    total = total + sum(list)
end do
print *, total
end
END
    gfortran -O1 -fopenmp work.f90 -o work
    ./work
}

run_cgo() { # as cgo_work
    cat >work.go <<'END'
package main

// #include <stdlib.h>
// #include <string.h>
import "C"
import "unsafe"

func main() {
	texts, total := make(chan *C.char, 99), 0
	for worker := 0; worker < 50; worker++ {
		go func() {
			for size := 0; size < 2000; size++ {
				texts <- (*C.char)(C.memset(C.calloc(1, C.size_t(size+1)), 'x', C.size_t(size)))
			}
		}()
	}
	for count := 0; count < 100000; count++ {
		text := <-texts
		total += len(C.GoString(text))
		C.free(unsafe.Pointer(text))
	}
	println(total)
}
END
    GOCACHE=$(realpath ..)/cache GOPROXY=off go build -o cgo_work work.go
    ./cgo_work
}

run_rustc() { # as rustc
    cat >work.rs <<'END'
fn main() {
    let work = |seed| (0..50000).map(|i| format!("{}", i * seed)).collect::<Vec<_>>().concat();
    let threads: Vec<_> = (1..5).map(|seed| std::thread::spawn(move || work(seed))).collect();
    println!("{}", threads.into_iter().map(|t| t.join().unwrap().len()).sum::<usize>());
}
END
    rustc -O -C codegen-units=4 work.rs
    ./work
}

run_ninja() { # as ninja
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(work NONE)
foreach(number RANGE 100)
  add_custom_target(t${number} ALL sh -c "echo ${number} >${number}.made" VERBATIM)
endforeach()
END
    cmake -G Ninja . >log
    ninja -j 4 >log
    cat ./*.made | sha256sum
}

run_shellcheck() { # as shellcheck
    words 300 | sed 's/^/echo $/' | shellcheck -s sh -f gcc - | sha256sum
}

run_ripgrep() { # as rg
    rg -j 4 -c 'size_t\s+\w+' /usr/include/linux | sort | sha256sum
}

run_ffmpeg() { # as ffmpeg
    ffmpeg -v error -nostdin -f lavfi -i testsrc=duration=2 -c:v libx264 -threads 4 -bitexact clip.mkv
    ffmpeg -v error -nostdin -i clip.mkv -vf scale=160:120 -f md5 -
}

run_imagemagick() { # as convert
    convert logo: -resize 200% -blur 0x2 -rotate 10 picture.png
    convert picture.png -colors 64 -format '%w %h %#\n' info:
}

run_ghostscript() { # as gs
    words 2000 | groff -Tps >text.ps
    ps2pdf text.ps
    gs -q -dNumRenderingThreads=2 -sDEVICE=pgmraw -r100 -o pages text.pdf
    sha256sum pages
}

run_graphviz() { # as dot
    words 150 | awk 'BEGIN { print "digraph {" } { print $1 "->" $2 "->n" NR % 7 } END { print "}" }' |
        dot -Tsvg >graph.svg
    grep -c '<path' graph.svg
}

run_xsltproc() { # as xsltproc
    words 20000 | sed 's|.*|<i>&</i>|; 1s/^/<l>/; $s|$|</l>|' >list.xml
    cat >sort.xsl <<'END'
<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
<template match="l"><for-each select="i"><sort/><copy-of select="."/></for-each></template>
</stylesheet>
END
    xsltproc --nonet -o sorted.xml sort.xsl list.xml
    sha256sum sorted.xml
}

run_openssl() { # as openssl
    openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=test -keyout key -out certificate 2>log
    words 50000 >text
    openssl cms -encrypt -binary -aes256 -in text -out sealed certificate
    openssl cms -decrypt -binary -in sealed -inkey key | cmp - text
    openssl verify -CAfile certificate certificate
}

# GnuPG locks part of its memory.
run_gpg() { # as gpg
    words 50000 >text
    set -- gpg -q --batch --no-autostart --passphrase word --no-symkey-cache --s2k-count 65536
    "$@" -c text 2>log
    "$@" -d text.gpg 2>log | cmp - text
    sha256sum text
}

run_zstd() { # as zstd
    words 1000000 >text
    zstd -q -T4 -9 --long text
    zstd -dc text.zst | cmp - text
    sha256sum text.zst
}

run_rsync() { # as rsync
    rsync -az /usr/include/linux/ copy
    rsync -aci /usr/include/linux/ copy
    diff -r /usr/include/linux copy
    find copy | wc -l
}

run_rocksdb() { # as ldb
    words 100000 | sed 's/ / ==> /' | ldb --db=base --create_if_missing --write_buffer_size=99999 load
    ldb --db=base compact
    ldb --db=base scan >entries
    sha256sum entries
}

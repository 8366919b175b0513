# shellcheck shell=sh disable=SC2016,SC2154 # Quoted variables are other languages'.
# Compressors, sorts, compilers and other tools.

run_xz() { # xz-utils: xz -9
    exec xz -9 -T1 -c small
}

run_zstd() { # zstd: zstd -17
    exec zstd -17 --single-thread -c small
}

run_sort() { # coreutils: sort
    exec sort --parallel=1 -S 1G large
}

run_table() { # gcc: Random updates of a 256 MiB table
    exec ./table
}

run_zstd_long() { # zstd: zstd -5 --long, with four threads
    exec zstd -5 --long -T4 -c large
}

run_bzip2() { # bzip2: bzip2 -9
    exec bzip2 -9 -c medium small
}

run_brotli() { # brotli: brotli -6
    exec brotli -q 6 -w 24 -c medium
}

run_git() { # git: git compares two large files
    exec sh -c 'git diff --no-index --histogram --stat medium large; [ $? = 1 ]'
}

run_jq() { # jq: jq groups records
    exec jq -c 'group_by(.tags) | map(map(.size) | add) | unique | length' small.json
}

run_xsltproc() { # xsltproc: xsltproc sorts a document
    exec xsltproc --nonet - small.xml <<'END'
<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
<template match="l"><for-each select="i"><sort select="a"/><copy-of select="b"/></for-each></template>
</stylesheet>
END
}

run_graphviz() { # graphviz: Graphviz lays out a graph
    exec dot -Tplain graph.dot
}

run_ghostscript() { # ghostscript: Ghostscript renders pages
    exec gs -q -dBATCH -dNOPAUSE -sDEVICE=pngmono -r200 -o - -c '/Times-Roman findfont 8 scalefont setfont
        1 1 25 { pop 1 1 3000 { dup 37 mul 580 mod 1 index 11 mul 780 mod moveto 9 string cvs show } for showpage } for'
}

run_ffmpeg() { # ffmpeg: FFmpeg encodes H.264
    exec ffmpeg -v error -nostdin -f lavfi -i testsrc=duration=2:size=1280x720 -c:v libx264 \
        -preset veryfast -threads 1 -bitexact -f md5 -
}

run_photo() { # imagemagick: ImageMagick resizes a large image
    exec convert-im6 -limit thread 1 logo: -resize 400% -rotate 90 -blur 0x1 -resize 30% -format '%#' info:
}

run_ripgrep() { # ripgrep: ripgrep, with four threads
    exec rg -j 4 -I --count-matches '(\w)(\w{5})\b' large large large large
}

run_vim() { # vim: Vim sorts and rewrites a file
    exec vim -u NONE -i NONE -n -N -es -c 'sort | %s/\(\d\)7/\1y/ | g/11/d' -c '%p' -c 'q!' small
}

run_emacs() { # emacs-nox: Emacs sorts and rewrites a file
    exec emacs -Q --batch --eval '(with-temp-buffer (insert-file-contents "small")
        (sort-lines nil (point-min) (point-max)) (goto-char 1)
        (while (re-search-forward "\\([0-9]\\)7" nil t) (replace-match "\\1y"))
        (princ (md5 (current-buffer))))'
}

run_gcc() { # g++: GCC compiles C++
    exec "$(g++ -print-prog-name=cc1plus)" -quiet -imultiarch "$(g++ -print-multiarch)" -D_GNU_SOURCE \
        -O2 -frandom-seed=1 -o - <<'END'
#include <algorithm>
#include <map>
#include <sstream>
#include <vector>
std::vector<std::string> common(std::istringstream &text) {
    std::map<std::string, int> seen;
    std::vector<std::string> words;
    for (std::string word; text >> word;) if (seen[word]++ == 9) words.push_back(word);
    std::stable_sort(words.begin(), words.end());
    return words;
}
END
}

run_cmake() { # cmake: CMake runs a script
    exec cmake -P "$here/index.cmake"
}

run_gdb() { # gdb libc6-dbg: GDB reads the C library's debugging information
    exec gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'info functions ^str' \
        -ex 'ptype struct _IO_FILE' "$(gcc -print-file-name=libc.so.6)"
}

run_sqlite_import() { # sqlite3: SQLite imports, indexes and joins
    exec sqlite3 -bail -init /dev/null :memory: 'CREATE TABLE t (a, n INTEGER, b)' '.separator " "' \
        '.import medium t' 'CREATE INDEX i ON t (a)' \
        'SELECT count(*), sum(length(s)) FROM (SELECT group_concat(a) s FROM t GROUP BY b)'
}

run_subshells() { # bash: A shell's loop of subshells, against an empty preload
    exec bash -c 'for ((n = 0; n < 2000; n++)); do last=$(echo $n); done; echo $last'
}

run_commands() { # bash: A shell's loop of short commands, against an empty preload
    exec bash -c 'for ((n = 0; n < 800; n++)); do /usr/bin/basename /a/$n; done'
}

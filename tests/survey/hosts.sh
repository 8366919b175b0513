# shellcheck shell=sh
# Programs that run others: browsers, sandboxes, preloaded wrappers, debuggers and emulators.

write_page() {
    cat >page.html <<'END'
<body><script>
const canvas = Object.assign(document.createElement("canvas"), { width: 900, height: 900 });
const pen = canvas.getContext("2d");
for (let i = 0; i < 3000; i++) {
    pen.fillRect(i * 37 % 900, i * 91 % 900, 9, 9);
    document.body.appendChild(document.createElement("p")).textContent = "line " + i;
}
document.body.prepend("sum " + pen.getImageData(0, 0, 900, 900).data.reduce((a, b) => a + b));
</script>
END
}

# Both browsers define malloc themselves, and confine their helpers with seccomp.
run_chromium() { # as chromium+malloc
    isolate
    write_page
    /usr/lib/chromium/chromium --headless --disable-gpu --disable-background-networking \
        --disable-component-update --no-first-run --user-data-dir=profile \
        --dump-dom "file://$PWD/page.html" >dom 2>log
    grep -Eo 'sum [0-9]+|line 2999' dom
    if grep 'shale:' log; then exit 1; fi
}

run_firefox() { # as firefox-esr+malloc
    isolate
    write_page
    mkdir profile
    firefox-esr --headless --offline --profile profile --window-size 400,300 \
        --screenshot "$PWD/shot.png" "file://$PWD/page.html" >log 2>&1
    identify -format '%w %h %#\n' shot.png
    if grep 'shale:' log; then exit 1; fi
}

# man confines its formatters with seccomp.
run_man() { # as troff, in CI
    {
        echo '.TH WORK 1'
        words 3000 | sed 's/^/.TP\n.B /; s/ x/\nx/'
    } | gzip >work.1.gz
    MANWIDTH=80 man -l work.1.gz >page
    grep -c 'x96$' page
    sha256sum page
}

run_file() { # as file
    words 1000 | xz >words.xz
    file -z words.xz /usr/bin/[a-f]* | sha256sum
}

run_bubblewrap() { # as bwrap
    words 50000 | bwrap --unshare-all --ro-bind /usr /usr --symlink usr/lib /lib \
        --symlink usr/lib64 /lib64 \
        --ro-bind "$TEST_BUILD" "$TEST_BUILD" sort >sorted
    sha256sum sorted
}

run_faketime() { # as date, in CI
    faketime '2020-01-01 00:00:00' date +%F
    faketime '2020-01-01 00:00:00' perl -e 'print length("x" x 9e6), " ", 1900 + (gmtime)[5], "\n"'
}

run_fakeroot() { # as faked-sysv
    mkdir tree
    words 300 | (cd tree && xargs touch)
    fakeroot-sysv sh -ec 'chown -R 7:7 tree; tar --sort=name --mtime=@0 -cf tree.tar tree'
    sha256sum tree.tar
}

run_eatmydata() { # as dd
    words 50000 | eatmydata dd of=copy conv=fsync status=none
    sha256sum copy
}

# This wrapper opens libc itself with RTLD_DEEPBIND.
run_nss_wrapper() { # as getent
    words 2000 | awk '{ print $1 ":x:" NR ":1::/:/bin/sh" }' >passwd
    echo 'all:x:1:' >group
    LD_PRELOAD="libnss_wrapper.so $LD_PRELOAD" NSS_WRAPPER_PASSWD=passwd NSS_WRAPPER_GROUP=group \
        getent passwd 1999 w7919
}

run_proot() { # as proot
    words 50000 >text
    proot -b text:/elsewhere sort -o sorted /elsewhere
    sha256sum sorted
}

build_leaker() {
    cat >leaker.c <<'END'
#include <stdlib.h>
struct node { struct node *next; long value; };
long count(const struct node *list) { return list ? 1 + count(list->next) : 0; }
int main(void) {
    struct node *list = NULL;
    for (long i = 0; i < 100; i++) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){list, i};
        list = node;
    }
    return count(list) != 100;
}
END
    gcc -g leaker.c "$@"
}

run_strace() { # as strace
    words 50000 >text
    strace -f -k -e trace=openat -o trace sort -o sorted text
    grep -c '"text"' trace
}

run_valgrind() { # as valgrind.bin
    build_leaker -o leaker
    valgrind --leak-check=full ./leaker 2>log
    grep -o 'definitely lost: .*' log
}

# With Shale preloaded, and with the override object linked in.
run_heaptrack() { # as heaptrack_print
    build_leaker -o leaker
    build_leaker "$TEST_BUILD/shale_override.o" -o linked
    for program in leaker linked; do
        timeout 120 heaptrack -o "$program.trace" "./$program" >log 2>&1
        heaptrack_print "$program".trace.* | grep -om 1 '^100 calls to allocation functions'
    done
}

run_gdb() { # as gdb
    build_leaker -o leaker
    gdb -q -nx -batch -iex 'set debuginfod enabled off' -ex 'break count' -ex run -ex delete \
        -ex 'print list->next->value' -ex 'print count(list)' -ex 'print ((char *)malloc(9)) != 0' \
        -ex 'python print(len(gdb.execute("info functions", to_string=True)) > 9999)' ./leaker >log 2>&1
    grep -E '^(\$[0-9]|True|shale:)' log
}

run_qemu_user() { # as qemu-user
    words 50000 >text
    ln -s "$(command -v "qemu-$(uname -m)")" qemu-user
    ./qemu-user /usr/bin/sort --parallel=2 -o sorted text
    sha256sum sorted
}

run_qemu_img() { # as qemu-img
    words 500000 >disk
    qemu-img convert -c -f raw -O qcow2 disk disk.qcow2
    qemu-img compare disk disk.qcow2
}

# The firmware boots a sector that writes "ok" to the debug port and ends the machine.
run_qemu_system() { # as qemu-system-x86_64
    printf '\260o\346\351\260k\346\351\260\001\346\364' >disk
    truncate -s 510 disk
    printf '\125\252' >>disk
    truncate -s 1M disk
    timeout 300 qemu-system-x86_64 -sandbox on -nodefaults -display none -m 64 -debugcon stdio \
        -device isa-debug-exit,iobase=0xf4 -drive file=disk,format=raw || [ $? -eq 3 ]
}

run_wine() { # as wineserver64
    isolate
    export WINEPREFIX="$PWD/prefix" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
    wine reg add 'HKCU\Work' /v word /d text >log 2>&1
    wine reg query 'HKCU\Work'
    wine cmd /c 'for /l %i in (1,1,300) do @echo line %i' | tail -n 1
    wineserver -k
    if grep 'shale:' log; then exit 1; fi
}

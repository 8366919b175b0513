#!/bin/sh
# Usage: go_programs.sh SHALE
# A Go program ends with a system call of its own, and reports all the same, however it was linked.
set -eu

shale=$1
# shellcheck source=checks.sh
. "$(dirname "$0")/checks.sh"
export GOCACHE="$folder/cache" GOPROXY=off

# Returns from main or, given an argument, exits from another thread while all the others are busy.
cat >main.go <<'END'
package main

import (
	"os"
	"runtime"
)

func init() { runtime.LockOSThread() }

func main() {
	allocate()
	if len(os.Args) > 1 {
		go func() {
			for {
				runtime.GC()
			}
		}()
		go os.Exit(7)
		select {}
	}
}
END
cat >with_c.go <<'END'
package main

// #include <stdlib.h>
import "C"

func allocate() { C.malloc(8 << 20) }
END
printf 'package main\n\nfunc allocate() {}\n' >without_c.go

# The program $1 reports once, with $2 MiB live, and keeps its exit status.
reports() {
    "$shale" run --stats -- "./$1" 2>report.txt
    has "^shale: heap of $1 " report.txt
    status=0
    SHALE_STATS=json "$shale" run --profile "$1.heap" -- "./$1" exit 2>json.txt || status=$?
    same "$status $(wc -l <json.txt)" "7 1"
    json_has "(.live_bytes / $mib | floor) == $2" json.txt
    has '^heap profile' "$1.heap"
}

CGO_ENABLED=1 go build -o plain main.go with_c.go
reports plain 8
CGO_ENABLED=1 go build -ldflags='-s -w' -o stripped main.go with_c.go
reports stripped 8
CGO_ENABLED=0 go build -buildmode=pie -o without_libc main.go without_c.go
reports without_libc 0

#!/bin/sh
# Usage: scenes.sh SCENE SUBJECT
# Observes the subject as a user would, in an empty folder, and reads its profiles with pprof.
set -eu

subject=$2
# shellcheck source=checks.sh
. "$(dirname "$0")/checks.sh"

case $1 in
report)
    SHALE_STATS=1 "$subject" close 2>report.txt
    has '^shale: heap of subject[a-z_]* \(process [0-9]+' report.txt
    has '^    live +390\.[67] MiB' report.txt
    has '^ +2048 +200000 +390\.6 MiB  #{30}$' report.txt
    SHALE_STATS=json "$subject" close 2>json.txt
    same "$(wc -l <json.txt)" 1
    jq -e '.live_bytes >= 409600000 and .live_bytes < 409700000 and .threads == 1 and
        .peak_bytes >= .live_bytes and .map_calls > 0 and
        (.classes[] | select(.block_size == 2048).live_blocks) == 200000' json.txt ||
        fail "the JSON is wrong"
    has '^  resident +[0-9.]+ [KM]iB' report.txt
    SHALE_STATS=1 "$subject" leak 2>sparse.txt
    ! grep -E '^ +([0-9]+|others) +0 ' sparse.txt || fail "a class with no blocks is listed"
    "$subject" configure 2>configured.txt
    has '^shale: heap of' configured.txt
    ;;
descriptors)
    plain=$("$subject" descriptors 2>quiet.txt)
    same "$(cat quiet.txt)" ""
    same "$(SHALE_PROFILE=heap "$subject" descriptors)" "$plain"
    same "$(SHALE_STATS=1 "$subject" descriptors 2>/dev/null)" $((plain + 1))
    SHALE_STATS=1 "$subject" replace own.txt 2>report.txt
    same "$(cat own.txt)" ""
    has '^shale: heap of' report.txt
    SHALE_STATS=1 "$subject" no-reader || fail "the report changed the exit status"
    SHALE_STATS=1 "$subject" large 2>&-
    ;;
leak)
    SHALE_PROFILE=heap "$subject" leak
    read_profile heap
    holds leak_small $((128 * mib))
    holds leak_medium $((50 * mib))
    holds leak_large $((8 * mib))
    holds leak_by_realloc $((16 * mib))
    holds borrow 0
    holds spike 0
    holds leak_on_thread $((128 * mib)) cumulative
    holds called_by_libc $((8 * mib)) cumulative
    holds main $((74 * mib)) cumulative
    read_profile heap inuse_objects
    holds leak_small $((2 * mib))
    holds leak_medium 512
    read_profile heap alloc_space
    holds borrow $((128 * mib))
    read_profile heap.peak
    holds spike $((256 * mib))
    holds leak_large $((8 * mib))
    holds leak_small 0
    ;;
children)
    SHALE_PROFILE=heap "$subject" children >children.txt
    read_profile heap.peak
    holds spike $((256 * mib))
    holds leak_large 0
    while read -r child; do
        for file in "heap.$child" "heap.$child.peak"; do
            read_profile "$file"
            holds leak_large $((8 * mib))
            holds spike 0
        done
    done <children.txt
    set -- heap*
    same $# 6
    # The claim on the path ended with the process.
    SHALE_PROFILE=heap "$subject" large
    read_profile heap
    holds leak_large $((8 * mib))
    ;;
arena)
    SHALE_PROFILE=heap "$subject" arena
    read_profile heap.peak
    holds fill_arena $((64 * mib))
    read_profile heap
    holds fill_arena 0
    ;;
off)
    for value in 0 off False ' no '; do
        SHALE_PROFILE=$value "$subject" large
    done
    same "$(ls)" ""
    ;;
quoted)
    for value in '"a heap"' "'a heap'" "$(printf 'a heap\r')"; do
        SHALE_PROFILE=$value "$subject" large
        rm 'a heap' 'a heap.peak'
    done
    SHALE_PROFILE=1 "$subject" large 2>message.txt
    has '^shale: ignoring SHALE_PROFILE=1: expected a path' message.txt
    same "$(ls)" message.txt
    ;;
unfreed)
    SHALE_PROFILE=before "$subject" serve </dev/null
    SHALE_PROFILE=heap "$subject" large
    for figure in inuse_space alloc_space; do
        read_profile heap $figure
        holds leak_large $((8 * mib))
        read_profile heap.peak $figure before.peak
        holds leak_large $((8 * mib))
    done
    ;;
modes)
    umask 0
    touch old old.peak
    SHALE_PROFILE=old "$subject" large
    SHALE_PROFILE=new "$subject" call midway
    same "$(stat -c %a new new.peak midway old old.peak | xargs)" "644 644 644 664 644"
    ;;
call)
    same "$(SHALE_PROFILE=heap "$subject" call midway)" Success
    read_profile midway
    holds write_profile_midway $((32 * mib))
    read_profile heap
    holds write_profile_midway 0
    same "$("$subject" call unasked)" "Operation not permitted"
    same "$(SHALE_PROFILE=heap "$subject" call missing/midway)" "No such file or directory"
    same "$(SHALE_PROFILE=heap "$subject" call /dev/full)" "No space left on device"
    ;;
sudden)
    status=0
    SHALE_STATS=1 SHALE_PROFILE=heap "$subject" sudden 2>report.txt || status=$?
    same $status 7
    same "$(grep -c "^shale: " report.txt)" 1
    has "^    live +8\.0 MiB" report.txt
    read_profile heap
    holds leak_large $((8 * mib))
    ;;
sudden_report)
    SHALE_STATS=1 "$subject" sudden 2>report.txt || same $? 7
    same "$(grep -c "^shale: " report.txt)" 1
    has "^    live +8\.0 MiB" report.txt
    ;;
stackless)
    SHALE_PROFILE=heap "$subject" large 2>message.txt
    has "^shale: the profile will have no stacks" message.txt
    read_profile heap
    holds "<unknown>" $((8 * mib))
    ;;
unwritable)
    mkfifo pipe
    for path in missing/heap . pipe "$(printf '%05000d' 0)"; do
        SHALE_PROFILE=$path "$subject" large 2>message.txt
        has '^shale: cannot write the profile .*: (No such file|Is a dir|Not a reg|File name too)' \
            message.txt
        same "$(wc -l <message.txt)" 1
    done
    ;;
*) fail "there is no scene $1" ;;
esac

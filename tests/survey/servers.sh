# shellcheck shell=sh
# shellcheck disable=SC2016 # Quoted variables are the servers'.
# Servers under a bounded load. Each has a network of its own, so the ports are free.

run_postgresql() { # as postgres
    unpack postgresql-15 postgresql-client-15
    isolate
    PATH=$PWD/../unpacked/usr/lib/postgresql/15/bin:$PATH
    export PGHOST=127.0.0.1 PGDATABASE=postgres PGUSER=test
    initdb -D data -U test -A trust --no-sync >log
    serve postgres -D data -h 127.0.0.1 -k '' -c fsync=off -c jit_above_cost=1000 \
        -c dynamic_shared_memory_type=mmap
    await pg_isready
    pgbench -iq 2>log
    pgbench -c 4 -t 300 >log 2>&1
    psql -XAt -c 'SELECT count(*) FROM pgbench_history' \
        -c 'SELECT (SELECT sum(abalance) FROM pgbench_accounts) = sum(delta) FROM pgbench_history' \
        -c 'CREATE EXTENSION pg_trgm' \
        -c 'SELECT count(DISTINCT show_trgm(md5(aid::text))) FROM pgbench_accounts'
    stop
}

run_mariadb() { # as mariadbd
    isolate
    mkdir data
    serve mariadbd --no-defaults --datadir="$PWD/data" --socket=socket --skip-networking \
        --skip-grant-tables --innodb-flush-log-at-trx-commit=0
    set -- mariadb --no-defaults -S data/socket -N
    await "$@" -e 'CREATE DATABASE work'
    seq 4 | xargs -P 4 -I @ "$@" work -e 'CREATE TABLE t@ (id INT PRIMARY KEY, body TEXT, FULLTEXT (body));
        INSERT INTO t@ SELECT seq, REPEAT(MD5(seq * @), seq % 9) FROM seq_1_to_10000'
    "$@" work -e 'SELECT COUNT(*), SUM(CRC32(t1.body)) FROM t1 JOIN t2 USING (id); CHECKSUM TABLE t3, t4'
    stop
}

# Fetches the file "page" 400 times over 8 connections, compressed if the server will.
fetch_pages() {
    await curl -fs "$1"
    curl -fsS --no-progress-meter --compressed -Z --parallel-max 8 "$1?[1-400]" -o 'got_#1'
    cat got_* | sha256sum
}

run_nginx() { # as nginx
    unpack nginx
    isolate
    words 5000 >page
    cat >nginx.conf <<'END'
daemon off; worker_processes 2; pid pid; error_log stderr notice;
events {}
http {
    access_log off; gzip on; gzip_types *; client_body_temp_path t; proxy_temp_path t;
    fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server { listen 127.0.0.1:8080; location ~ ^/p.*e$ { proxy_pass http://127.0.0.1:8081; } }
    server { listen 127.0.0.1:8081; root .; aio threads; }
}
END
    serve ../unpacked/usr/sbin/nginx -p "$PWD" -e stderr -c nginx.conf
    fetch_pages http://127.0.0.1:8080/page
    stop QUIT
}

run_apache() { # as apache2
    isolate
    words 5000 >page
    for module in mpm_event authz_core filter deflate; do
        echo "LoadModule ${module}_module /usr/lib/apache2/modules/mod_$module.so"
    done >apache.conf
    printf '%s\n' 'Listen 127.0.0.1:8080' 'ServerName localhost' 'PidFile pid' 'DocumentRoot .' \
        'ErrorLog server.log' 'SetOutputFilter DEFLATE' 'MaxConnectionsPerChild 3' >>apache.conf
    serve apache2 -d "$PWD" -f apache.conf -DFOREGROUND
    fetch_pages http://127.0.0.1:8080/page
    stop
}

# HAProxy looks at which allocator it has, and calls mallinfo2 and malloc_trim. It keeps no idle
# connections here, since closing one at exit can crash version 2.6, on glibc too.
run_haproxy() { # as haproxy
    unpack haproxy
    isolate
    words 1000 >page
    cat >haproxy.conf <<'END'
global
    nbthread 4
    maxconn 100
defaults
    mode http
    timeout client 60s
    timeout server 60s
    timeout connect 60s
listen front
    bind 127.0.0.1:8080
    compression algo gzip
    server back 127.0.0.1:8081 pool-max-conn 0
frontend back
    bind 127.0.0.1:8081
    http-request return content-type text/plain file page
END
    serve ../unpacked/usr/sbin/haproxy -db -f haproxy.conf
    fetch_pages http://127.0.0.1:8080/page
    stop USR1
}

# Varnish links jemalloc, locks memory, and compiles its configuration into a library.
run_varnish() { # as varnishd
    unpack varnish
    isolate
    cat >work.vcl <<'END'
vcl 4.1;
backend none none;
sub vcl_backend_error {
    set beresp.status = 200; set beresp.ttl = 60s;
    set beresp.body = regsuball(bereq.url, "[0-9]", "digit \0"); return (deliver);
}
END
    serve ../unpacked/usr/sbin/varnishd -F -j none -n "$PWD/state" -a 127.0.0.1:8080 -T none \
        -f "$PWD/work.vcl" -s malloc,16m
    fetch_pages http://127.0.0.1:8080/page
    stop
}

run_memcached() { # as memcached
    unpack memcached
    isolate
    serve ../unpacked/usr/bin/memcached -l 127.0.0.1 -p 11211 -t 4 -m 128
    await python3 -c 'import socket; socket.create_connection(("127.0.0.1", 11211))'
    python3 - <<'END'
import hashlib, socket
for client in range(8):
    stream, digest = socket.create_connection(("127.0.0.1", 11211)).makefile("rwb"), hashlib.md5()
    for key in range(client, 4000, 8):
        stream.write(b"set %d 0 0 %d noreply\r\n%s\r\nget %d\r\n" % (key, key, b"x" * key, key))
        stream.flush()
        digest.update(b"".join(stream.readline() for line in range(3)))
    print(digest.hexdigest())
END
    stop
}

# BIND calls jemalloc by its own names, and libc's malloc besides.
run_bind() { # as named
    unpack bind9
    isolate
    {
        printf '%s\n' '$TTL 60' '@ SOA ns admin 1 60 60 60 60' '@ NS ns' 'ns A 127.0.0.1'
        words 3000 | sed 's/ / TXT /'
    } >zone
    dnssec-keygen -q -a ED25519 -f KSK example >log
    dnssec-signzone -q -S -z -o example zone >log 2>&1
    cat >named.conf <<'END'
options { listen-on port 5300 { 127.0.0.1; }; listen-on-v6 { none; }; recursion no; notify no;
    dnssec-validation no; pid-file none; session-keyfile none; allow-transfer { 127.0.0.1; }; };
controls {};
zone "example" { type primary; file "zone.signed"; };
END
    serve ../unpacked/usr/sbin/named -g -n 4 -c named.conf
    await grep 'all zones loaded' server.log
    words 500 | sed 's/ .*/.example TXT/' >questions
    dig @127.0.0.1 -p 5300 +short -f questions | sha256sum
    dig @127.0.0.1 -p 5300 +short example AXFR | wc -l
    stop
}

run_dbus() { # as dbus-daemon
    isolate
    export DBUS_SESSION_BUS_ADDRESS=unix:abstract=bus
    serve dbus-daemon --session --nofork --address="$DBUS_SESSION_BUS_ADDRESS"
    set -- dbus-send --print-reply=literal --dest=org.freedesktop.DBus /org/freedesktop/DBus
    await "$@" org.freedesktop.DBus.GetId
    for number in $(seq 100); do
        "$@" org.freedesktop.DBus.RequestName "string:example.n$number" uint32:0
    done | uniq -c
    stop
}

# sshd's network side runs under a seccomp filter that kills it for a call that is not listed.
run_sshd() { # as sshd
    unpack openssh-server
    isolate
    for key in host user; do ssh-keygen -q -t ed25519 -N '' -f "$key"; done
    echo "nobody:x:65534:65534::$PWD:/bin/sh" >passwd
    words 100000 | bwrap --dev-bind / / --bind passwd /etc/passwd ssh -F /dev/null -C -i user \
        -o StrictHostKeyChecking=no -o LogLevel=error -o BatchMode=yes \
        -o ProxyCommand="$PWD/../unpacked/usr/sbin/sshd -ie -f /dev/null -h $PWD/host \
            -o AuthorizedKeysFile=$PWD/user.pub -o StrictModes=no -o LogLevel=error" \
        localhost sha256sum
}

# Samba's database opens its modules with RTLD_DEEPBIND.
run_ldb() { # as ldbadd
    words 2000 | awk '{ print "dn: cn=" $1 "\ncn: " $1 "\nkind: " $2 "\n" }' >entries.ldif
    ldbadd -H base.ldb entries.ldif
    ldbsearch -H base.ldb '(kind=x7*)' cn | grep '^cn' | sort | sha256sum
}

run_samba() { # as net
    isolate
    {
        echo '[global]'
        for kind in private lock state cache; do echo "$kind directory = $PWD"; done |
            sed 's/private directory/private dir/'
        echo 'netbios name = TEST'
    } >smb.conf
    words 200 | awk '{ print "[" $1 "]\npath = /tmp\ncomment = " $2 }' >shares.conf
    testparm -s shares.conf 2>log | sha256sum
    python3 -c 'import samba.param, samba.ndr, samba.dcerpc.security as security
print(sum(len(samba.ndr.ndr_pack(security.dom_sid("S-1-5-21-%d" % i))) for i in range(20000)))'
    unshare -r net -s smb.conf conf import shares.conf
    unshare -r net -s smb.conf conf list | sha256sum
}

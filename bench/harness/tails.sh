# shellcheck shell=sh disable=SC2154,SC2034
# Sourced by bench/run: the tail latency of servers, which listen on a Unix socket only. Each is
# driven and stopped by bench_tail, and has the machine to itself.

# measure_tail SERVER COMMAND...: the command listens on $scratch/tail.{}
measure_tail() {
    client="exec prlimit --nofile=4096 '$programs/bench_tail' $1 '$scratch/tail.{}'"
    shift
    measure_own alternate 3 "$@"
}

run_redis_tail() {
    need redis-server redis-server && all_take_effect redis-server --version || return 0
    measure_tail redis redis-server --port 0 --save '' --dir "$scratch" --unixsocket "$scratch/tail.{}"
}

# nginx reads a whole upload before it passes it on, and none is ever finished.
write_nginx_settings() {
    cat >"$scratch/nginx.conf" <<END
daemon off; master_process off; user $(id -un) $(id -gn); pid nginx.pid; error_log stderr;
events { worker_connections 4000; }
http {
    access_log off; keepalive_requests 1000000; client_body_buffer_size 64k;
    client_body_temp_path nginx; proxy_temp_path nginx; fastcgi_temp_path nginx;
    uwsgi_temp_path nginx; scgi_temp_path nginx;
    server {
        listen unix:SOCKET backlog=4000;
        location / { return 200 "\$request_uri"; }
        location /upload { proxy_pass http://unix:$scratch/upstream; }
    }
}
END
}

# Debian's nginx would start a server on port 80 when it is installed, so this is conda-forge's.
run_nginx_tail() {
    need_conda_package nginx nginx || return 0
    server=$(first_file "$build"/peers/nginx/sbin/nginx "$build"/peers/nginx/bin/nginx)
    all_take_effect "$server" -v || return 0
    write_nginx_settings
    # shellcheck disable=SC2016 # The measured shell expands its own script.
    measure_tail nginx sh -c 'sed "s|SOCKET|$2|" "$1/nginx.conf" >"$2.conf" &&
        exec prlimit --nofile=4096 "$0" -p "$1" -e stderr -c "$2.conf"' "$server" "$scratch" "$scratch/tail.{}"
}

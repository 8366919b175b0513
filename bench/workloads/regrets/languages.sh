# shellcheck shell=sh disable=SC2016 # Quoted variables are other languages'.
# Interpreters and runtimes, with their default settings unless a description says otherwise.

lua_index='local index, count = {}, 0
for line in io.lines(input) do
  local first, number, last = line:match "(%a+) (%d+) (%a+)"
  index[last] = index[last] or {}
  table.insert(index[last], { first:upper() .. number })
end
for _, list in pairs(index) do
  for at, entry in ipairs(list) do list[at] = entry[1] end
  table.sort(list)
  count = count + #table.concat(list, ",")
end
print(count)'

run_lua_index() { # lua5.4: Lua builds an index of words
    exec lua5.4 -e "input = 'small' $lua_index"
}

run_luajit() { # luajit: LuaJIT builds an index of words
    exec luajit -e "input = 'medium' $lua_index"
}

run_perl() { # perl: Perl builds nested hashes
    PERL_HASH_SEED=1 exec perl -ne 'my ($first, $number, $last) = split; push @{$index{$last}{$first}}, $number;
        END { print scalar(map { sort keys %$_ } values %index), "\n" }' medium
}

run_perl_strings() { # perl: Perl appends to and splits strings
    PERL_HASH_SEED=1 exec perl -ne '$text{substr $_, 0, 2} .= $_;
        END { $count += @{[split /\s/, uc]} for values %text; print "$count\n" }' large
}

run_ruby_json() { # ruby: Ruby groups records
    exec ruby -rjson -e '2.times { records = JSON.parse(File.read("small.json"))
        puts JSON.generate(records.group_by { _1["tags"] }.values).size }'
}

run_php() { # php8.2-cli: PHP, with USE_ZEND_ALLOC=0
    USE_ZEND_ALLOC=0 exec php8.2 -n -r 'for ($turn = 0; $turn < 3; $turn++) {
        $records = json_decode(file_get_contents("small.json"), true);
        $index = [];
        foreach ($records as $record) $index[$record["tags"][0]][] = $record;
        echo strlen(serialize($index)), "\n"; }'
}

run_node_json() { # nodejs: Node parses and compresses JSON
    exec node -e 'for (let turn = 0; turn < 3; turn++) {
        const records = JSON.parse(require("fs").readFileSync("small.json"));
        console.log(require("zlib").gzipSync(JSON.stringify(records), { level: 1 }).length); }'
}

run_r() { # r-base-core: R fits a model and counts strings
    exec Rscript -e 'set.seed(1); x <- runif(1500000); y <- 3 * x + rnorm(1500000)
        print(round(coef(lm(y ~ x)), 4)); print(length(table(paste(round(x[1:100000], 3)))))'
}

run_gawk() { # gawk: gawk builds an index of words
    exec gawk '{ seen[$3][$1] = $2; text[$1] = text[$1] $3 } END { print asort(text), length(seen) }' medium
}

run_tcl() { # tcl: Tcl builds an index of words
    exec tclsh <<'END'
foreach {first number last} [read [open medium]] { dict lappend index $last $first$number }
puts [llength [lsort [concat {*}[dict values $index]]]]
END
}

run_guile() { # guile-3.0: Guile multiplies large numbers
    exec guile-3.0 --no-auto-compile -c '(define (factorial n) (if (zero? n) 1 (* n (factorial (- n 1)))))
        (write (map (lambda (n) (string-length (number->string (factorial n)))) (iota 3 15000)))'
}

run_prolog() { # swi-prolog-core: SWI-Prolog asserts and retracts facts
    exec swipl -q -t halt -g 'forall(between(1, 700000, N), (K is N mod 997, assertz(fact(K, N)))),
        aggregate_all(sum(V), fact(_, V), Sum), retractall(fact(_, _)), print(Sum), nl'
}

run_ocaml() { # ocaml-interp: OCaml sorts a list of strings
    exec ocaml -stdin <<'END'
let list = List.init 300000 (fun n -> string_of_int (n * 7919 mod 100003));;
print_endline (Digest.to_hex (Digest.string (Marshal.to_string (List.sort compare list) [])));;
END
}

run_zsh() { # zsh: zsh fills an associative array
    exec zsh -fc 'typeset -A seen; for word in ${=$(<small)}; do seen[${word[1,3]}]+=$word; done; print ${#seen}'
}

run_bash() { # bash: Bash fills an associative array
    exec bash -c 'declare -A seen; while read -r first number last; do seen[$last]+=$first$number; done <small
        echo ${#seen[@]}'
}

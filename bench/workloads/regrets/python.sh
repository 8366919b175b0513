# shellcheck shell=sh
# Python and its libraries, with Python's own allocator for small objects, as it comes.

python() {
    PYTHONHASHSEED=0 exec python3 -B -
}

run_python_files() { # python3: Python, 400 open files with 256 KiB buffers
    python <<'END'
files, records = [], []
for number in range(400):
    files.append(open("/dev/null", "wb", buffering=256 << 10))
    records += [b"%d" % number * 300 for _ in range(300)]
for turn in range(12000):
    for file in files:
        file.write(b"a line of a log\n")
        if turn % 100 == 0:
            file.flush()
print(len(records))
END
}

run_python_json() { # python3: Python loads and dumps JSON
    python <<'END'
import json
for _ in range(3):
    records = json.load(open("small.json"))
    print(len(json.dumps(sorted(records, key=lambda record: record["name"]))))
END
}

run_python_index() { # python3: Python builds an index of words
    python <<'END'
index = {}
for line in open("medium").read().splitlines():
    first, number, last = line.split()
    index.setdefault(last, set()).add(first)
    index.setdefault(first, set()).add(number)
print(len(index), sum(map(len, index.values())))
END
}

run_python_requests() { # python3: Python copies a request of 20 MiB, over and over
    python <<'END'
text = open("large", "rb").read(20 << 20)
print(sum(len(b"".join([b"head", text[turn:].upper()]).decode()) for turn in range(15)))
END
}

run_python_threads() { # python3: Python compresses in eight threads
    python <<'END'
import concurrent.futures, zlib
text = open("large", "rb").read()
pack = lambda at: len(zlib.compress(text[at:at + 50000], 1))
print(sum(concurrent.futures.ThreadPoolExecutor(8).map(pack, range(0, len(text), 50000))))
END
}

run_numpy_sparse() { # python3-numpy: NumPy, 1,000 sparse zeros(50000) after small objects
    python <<'END'
import numpy
random = numpy.random.default_rng(1)
labels = [b"%d" % number * 130 for number in range(60000)]
rows = []
for _ in range(1000):
    row = numpy.zeros(50000)
    row[:200] = numpy.sort(random.random(5000))[:200]
    rows.append(row)
print(sum(row.sum() for _ in range(5) for row in rows))
END
}

run_numpy_concatenate() { # python3-numpy: NumPy, a growing concatenate
    python <<'END'
import numpy
whole = numpy.zeros(0)
for turn in range(160):
    whole = numpy.concatenate([whole, numpy.full(25000, turn)])
print(whole.sum())
END
}

run_numpy_tensors() { # python3-numpy: NumPy, a loop on arrays of 100 MiB
    python <<'END'
import numpy
state = numpy.ones(25 << 20, "float32")
for _ in range(8):
    state = numpy.maximum(state * 0.5, 0.25) + state
print(state.sum())
END
}

run_numpy_steps() { # python3-numpy: NumPy, a stencil on arrays of 2 MiB
    python <<'END'
import numpy
grid = numpy.random.default_rng(1).random((512, 512))
for _ in range(400):
    grid = sum(numpy.roll(grid, shift, axis) for shift in (-1, 1) for axis in (0, 1)) / 4
print(grid.std())
END
}

run_numpy_unique() { # python3-numpy: NumPy sorts and gathers
    python <<'END'
import numpy
keys = numpy.random.default_rng(1).integers(1 << 20, size=3000000)
values, inverse = numpy.unique(keys, return_inverse=True)
print(values[inverse].sum(), numpy.bincount(inverse).max())
END
}

run_pandas_group() { # python3-pandas: pandas reads, groups and sorts
    python <<'END'
import pandas
frame = pandas.read_csv("medium", sep=" ", names=["name", "amount", "tag"], na_filter=False)
print(frame.groupby(["tag", "name"]).amount.sum().sort_values(kind="stable").tail())
END
}

run_pandas_merge() { # python3-pandas: pandas merges and pivots
    python <<'END'
import numpy, pandas
random = numpy.random.default_rng(1)
make = lambda rows: pandas.DataFrame(random.integers([200000, 100, 50], size=(rows, 3)), columns=list("kab"))
print(make(1000000).merge(make(300000), on="k").pivot_table("k", "a_x", "b_y").sum().sum())
END
}

run_scipy() { # python3-scipy: SciPy multiplies and factors sparse matrices
    python <<'END'
import numpy
from scipy import sparse
from scipy.sparse import linalg
line = sparse.diags([-1, 2, -1], [-1, 0, 1], (240, 240))
grid = sparse.kronsum(line, line).tocsc()
print((grid @ grid @ grid).nnz, round(linalg.splu(grid).solve(numpy.ones(240 * 240)).max()))
END
}

run_pypy() { # pypy3: PyPy loads and dumps JSON
    exec pypy3 -B -c 'import json
for _ in range(3): print(len(json.dumps(json.load(open("small.json")))))'
}

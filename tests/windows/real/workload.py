"""Uses the heap from the interpreter, extension modules, threads and child processes."""
import ast
import bz2
import ctypes
import decimal
import hashlib
import json
import lzma
import multiprocessing
import sqlite3
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def heap():
    """Which heap the CRT's malloc uses in this process."""
    crt, kernel = ctypes.cdll.ucrtbase, ctypes.windll.kernel32
    crt.malloc.restype = kernel.GetModuleHandleW.restype = ctypes.c_void_p
    if not kernel.GetModuleHandleW("shale.dll"):
        return "system"
    owns = ctypes.CDLL("shale.dll").shale_owns
    owns.restype = ctypes.c_bool
    return "shale" if owns(ctypes.c_void_p(crt.malloc(100))) else "system"


def main():
    with open(ast.__file__, "rb") as source:
        text = json.dumps(ast.dump(ast.parse(source.read())).split()).encode()
    with ThreadPoolExecutor(3) as pool:
        print(*pool.map(lambda m: digest(m.decompress(m.compress(text))), (zlib, bz2, lzma)))
    decimal.getcontext().prec = 3000
    print(digest(str(decimal.Decimal(2).sqrt()).encode()))
    print(len(ElementTree.fromstring("<a>" + "<b c='d'>e</b>" * 20000 + "</a>")))
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE word(text)")
    database.executemany("INSERT INTO word VALUES (?)", ((word,) for word in json.loads(text)))
    print(database.execute("SELECT count(DISTINCT text) FROM word").fetchone())

    child = subprocess.run([sys.executable, "-B", __file__, "child"], stdout=subprocess.PIPE)
    with multiprocessing.Pool(1) as pool:
        print("heaps:", heap(), child.stdout.decode().strip(), pool.apply(heap))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(heap())
    else:
        main()

"""Parses, dumps and compiles part of the standard library."""
import ast
import collections
import glob
import json
import os

paths = sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py"))[:60]
trees = [ast.parse(open(path, "rb").read()) for path in paths]
kinds = collections.Counter(type(node).__name__ for tree in trees for node in ast.walk(tree))
words = json.loads(json.dumps([ast.dump(tree).split() for tree in trees]))
codes = [compile(tree, "module", "exec") for tree in trees]
print(kinds.most_common(5), sum(map(len, words)), len(codes))

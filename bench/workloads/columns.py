"""Runs PyArrow's kernels over batches whose columns take 32 KiB to 1 MiB."""
import pyarrow as pa
import pyarrow.compute as pc

assert pa.default_memory_pool().backend_name == "system"
pa.set_cpu_count(1)
ids = pa.array(range(1 << 17), pa.int64())
names = pc.cast(pc.multiply(ids, 7919), pa.string())
recent = []
total = 0
for number in range(700):
    rows = (4096 << number % 5) + number * 37 % 4096
    key = pc.add(ids.slice(0, rows), number)
    price = pc.multiply(pc.cast(key, pa.float64(), safe=False), 0.25)
    batch = pa.table({"key": key, "price": price, "name": names.slice(0, rows)})
    kept = batch.filter(pc.less(pc.bit_wise_and(key, 1023), 800))
    recent = recent[-3:] + [kept]
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, kept.schema) as writer:
        writer.write_table(pa.concat_tables(recent).combine_chunks())
    total += pc.sum(pa.ipc.open_stream(sink.getvalue()).read_all()["key"]).as_py()
print(total)

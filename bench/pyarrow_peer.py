"""Usage: pyarrow_peer.py ORC_FILE TEXT_FILE."""

import sys

import pyarrow.csv
import pyarrow.dataset

source, target = sys.argv[1:]
table = pyarrow.dataset.dataset(source, format="orc")
options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
with pyarrow.csv.CSVWriter(target, table.schema, write_options=options) as out:
    for batch in table.to_batches():
        out.write_batch(batch)

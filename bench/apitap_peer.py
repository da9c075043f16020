"""Usage: apitap_peer.py SOURCE_URL TABLE TARGET. Reads on two connections, into a file or a database's URL."""

import sys

import apitap

source, table, target = sys.argv[1:]


def write_file() -> None:
    """Imports only what this format needs, since the time of the whole process counts."""
    import pyarrow as pa

    batches = pa.RecordBatchReader.from_stream(apitap.read(source, table=table, parallel=2))
    if target.endswith(".parquet"):
        import pyarrow.parquet

        with pyarrow.parquet.ParquetWriter(target, batches.schema, compression="snappy") as writer:
            for batch in batches:
                writer.write_batch(batch)
    elif target.endswith(".orc"):
        import pyarrow.orc

        with pyarrow.orc.ORCWriter(target, compression=target.split(".")[-2]) as writer:
            for batch in batches:
                writer.write(pa.Table.from_batches([batch]))
    else:
        import pyarrow.csv

        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        # A name that ends in .gz makes it compress.
        with (
            pa.output_stream(target) as file,
            pyarrow.csv.CSVWriter(file, batches.schema, write_options=options) as out,
        ):
            for batch in batches:
                out.write_batch(batch)


if "://" in target:
    apitap.transfer(source, target, table=table, dest_table="target", parallel=2)
else:
    write_file()

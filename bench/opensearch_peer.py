"""Loads the index `t` with OpenSearch's own client. Usage: opensearch_peer.py ENDPOINT FILE

One thread, because dagferry too keeps the order of a file whose rows have ids.
"""

import sys

from opensearchpy import OpenSearch, helpers  # type: ignore[import-not-found, unused-ignore]

client = OpenSearch(sys.argv[1], timeout=600)
with open(sys.argv[2], encoding="utf-8") as lines:
    rows = (line.split("\t") for line in lines)
    documents = (
        {"_id": key, "city": city, "page": page, "qty": int(qty), "score": float(score)}
        for key, city, page, qty, score in rows
    )
    helpers.bulk(client, documents, index="t", chunk_size=8192)
client.indices.refresh(index="t")

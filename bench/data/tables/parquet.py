"""The columns of a Parquet file, with structs opened and Hugging Face's class names put in."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bench.data import limits
from bench.data.tables.column import Column
from bench.data.vocabulary import meaning_of
from bench.errors import InputError
from bench.messages import parsing

_BYTES_PER_VALUE = {"BOOLEAN": 1, "INT64": 8, "DOUBLE": 8, "INT96": 12}
_BATCH_BYTES = 2**28


def read_parquet(path: Path) -> list[Column]:
    with parsing("a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        _refuse_large(path, file)
        table = file.read()
        outer = set(table.column_names)
        while any(pa.types.is_struct(kind) for kind in table.schema.types):
            table = table.flatten()
        described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = described.get("info", {}).get("features", {})
        columns = [
            Column(name, _plain(table[position], features.get(name)), position + 1)
            for position, name in enumerate(table.column_names)
        ]
    if not table.num_rows:
        raise InputError("It has no rows.")
    # The fields of a struct are named face.embedding, face.box.x and so on.
    for column in columns:
        if column.name not in outer:
            column.meaning = column.meaning or meaning_of(column.name.rpartition(".")[2])
    return columns


def _plain(column: pa.ChunkedArray, feature: Any) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    if isinstance(feature, dict) and feature.get("names") and pa.types.is_integer(column.type):
        # Hugging Face writes -1 where there is no label.
        return pc.take(pa.array(feature["names"]), pc.if_else(pc.less(column, 0), None, column))
    return column


def _refuse_large(path: Path, file: pyarrow.parquet.ParquetFile) -> None:
    """From the metadata and, for text that is stored once and used often, a part at a time."""
    size, coded = 0, []
    for group in range(file.num_row_groups):
        for position in range(len(file.schema)):
            chunk = file.metadata.row_group(group).column(position)
            width = _BYTES_PER_VALUE.get(chunk.physical_type, max(4, file.schema[position].length))
            size += max(width * chunk.num_values, chunk.total_uncompressed_size)
            if chunk.physical_type == "BYTE_ARRAY" and (
                chunk.has_dictionary_page or _is_delta(chunk)
            ):
                coded.append((group, chunk))
    limits.refuse_past(limits.ARRAY_BYTES, size, "Its columns", limits.USE_NPY)
    at_most = sum(chunk.num_values * chunk.total_uncompressed_size for _, chunk in coded)
    if size + at_most <= limits.ARRAY_BYTES:
        return
    names = list({chunk.path_in_schema for _, chunk in coded if not _is_delta(chunk)})
    with pyarrow.parquet.ParquetFile(path, read_dictionary=names) as undecoded:
        for group, chunk in coded:
            size -= chunk.total_uncompressed_size
            rows = max(1, file.metadata.row_group(group).num_rows)
            if _is_delta(chunk):
                # No value is longer than the chunk that it is made from.
                row_bytes = max(1, chunk.total_uncompressed_size * chunk.num_values // rows)
                rows = max(1, _BATCH_BYTES // row_bytes)
            for batch in undecoded.iter_batches(rows, [group], [chunk.path_in_schema]):
                size += _decoded_bytes(batch.column(0))
                limits.refuse_past(limits.ARRAY_BYTES, size, "Its columns", limits.USE_NPY)


def _is_delta(chunk: pyarrow.parquet.ColumnChunkMetaData) -> bool:
    """Whether each value is stored as what it adds to the start of the one before."""
    return "DELTA_BYTE_ARRAY" in chunk.encodings


def _decoded_bytes(values: pa.Array) -> int:
    if pa.types.is_dictionary(values.type):
        return int(pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0)
    if pa.types.is_struct(values.type):
        return sum(map(_decoded_bytes, values.flatten()))
    return _decoded_bytes(values.values) if hasattr(values, "values") else int(values.nbytes)

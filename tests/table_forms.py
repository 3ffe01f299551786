"""A header and rows, written in each form that w2v reads."""

import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter


def delimited(header, rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([header, *rows] if header else rows)
    return text.getvalue().encode()


def objects(header, rows):
    return [dict(zip(header, row, strict=True)) for row in rows]


def json_lines(records, **style):
    return "".join(json.dumps(record, **style) + "\n" for record in records).encode()


def arrow(header, rows, writer=pq.ParquetWriter):
    table = pa.table(list(zip(*rows, strict=True)), names=header)
    with writer(file := io.BytesIO(), table.schema) as opened:
        opened.write_table(table)
    return file.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"strings_to_formulas": False}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


FORMS = {
    "csv": delimited,
    "csv-quoted": lambda *table: delimited(*table, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "semicolons": lambda *table: delimited(*table, delimiter=";"),
    "tsv": lambda *table: delimited(*table, delimiter="\t"),
    "utf-16": lambda *table: delimited(*table, delimiter="\t").decode().encode("utf-16"),
    "jsonl": lambda *table: json_lines(objects(*table)),
    "jsonl-utf8": lambda *table: json_lines(objects(*table), ensure_ascii=False),
    "json": lambda *table: json.dumps(objects(*table)).encode(),
    "json-wrapped": lambda *table: json.dumps({"v": 1, "data": objects(*table)}, indent=1).encode(),
    "json-stream": lambda *table: json_lines(objects(*table), indent=2),
    "parquet": arrow,
    "feather": lambda *table: arrow(*table, writer=pa.ipc.new_file),
    "arrow": lambda *table: arrow(*table, writer=pa.ipc.new_stream),
    "xlsx": lambda header, rows: workbook(data=[header, *rows]),
    "csv.gz": lambda *table: gzip.compress(delimited(*table)),
    "parquet.zip": lambda *table: zipped({"a/part": arrow(*table)}),
    "csv.tar.xz": lambda *table: lzma.compress(tarred({"part": delimited(*table)}), preset=0),
}

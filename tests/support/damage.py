"""Damage a lake's files as disks and people do."""

import shutil

import polars as pl

from bazaarghost_dagster.stores.lake.tables import TABLES


def live_files(index, table_name):
    (table,) = (each for each in TABLES if each.name == table_name)
    return sorted(index.stores.lake.folder(table).files())


def file_of(index, table_name, vod):
    (path,) = (path for path in live_files(index, table_name) if vod.id in pl.read_parquet(path)["vod_id"])
    return path


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def truncate(path):
    path.write_bytes(path.read_bytes()[:-40])


def flip_a_bit(path, within=None):
    """In the second byte of `within`, or else in the middle of the file."""
    content = bytearray(path.read_bytes())
    content[content.index(within) + 1 if within else len(content) // 2] ^= 2
    path.write_bytes(content)

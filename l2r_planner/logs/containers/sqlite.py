"""rosbag2's sqlite3 storage. Nothing is written beside it, so its folder may be read-only."""

import shutil
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from l2r_planner.core.errors import LogError
from l2r_planner.logs.containers import records
from l2r_planner.logs.containers.records import Channel, Complain, Message, Records
from l2r_planner.logs.containers.salvage import is_cut_off, salvage

MAGIC = b"SQLite format 3\0"


def read_sqlite(path: Path, complain: Complain) -> Records:
    with ExitStack() as stack:
        journal, how = Path(f"{path}-wal"), "immutable=1"
        if journal.is_file() and journal.stat().st_size:
            # A recorder that was killed left its last messages here, and reading them writes.
            folder = stack.enter_context(TemporaryDirectory(prefix="l2r-planner-"))
            shutil.copyfile(journal, Path(folder, journal.name))
            path, how = shutil.copyfile(path, Path(folder, path.name)), "mode=rw"
        elif is_cut_off(path):
            complain(records.CUT_OFF)
            yield from salvage(path, after=0)
            return
        uri, last = f"{path.absolute().as_uri()}?{how}", 0
        database = stack.enter_context(
            closing(sqlite3.connect(uri, uri=True, check_same_thread=False))
        )
        try:
            tables = database.execute("SELECT name FROM sqlite_master").fetchall()
            if not {("topics",), ("messages",)} <= set(tables):
                raise LogError(f"{path} is a database, but not a bag")
            topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
            channels = {number: Channel.of(*map(str, rest)) for number, *rest in topics}
            yield from channels.values()
            query = "SELECT id, topic_id, timestamp, data FROM messages ORDER BY id"
            for last, *row in database.execute(query):  # noqa: B007
                match row:
                    case [topic, int(logged_ns), bytes(data)] if topic in channels:
                        yield Message(channels[topic], logged_ns, data)
                    case _:
                        complain(records.DAMAGED)
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            complain(records.DAMAGED)
            yield from salvage(path, after=last)

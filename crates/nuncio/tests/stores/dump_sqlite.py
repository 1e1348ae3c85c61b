"""Prints the SQLite database that its argument names as SQL, with text in place of hexadecimal where that will do."""

import re
import sqlite3
import sys


def readable(blob: re.Match[str]) -> str:
    content = bytes.fromhex(blob[1])
    if not content.startswith(b'{"'):
        return blob[0]
    text = content.decode().replace("'", "''")
    return f"CAST('{text}' AS BLOB)"


database = sqlite3.connect(sys.argv[1])
for name in ("application_id", "user_version"):
    print(f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};")
for statement in database.iterdump():
    print(re.sub(r"X'([0-9A-F]+)'", readable, statement))

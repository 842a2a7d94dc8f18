"""File formats: one module each, recognised by content, behind one reader.

A format's `entries` cuts a stream into pairs of a place and a function that parses that record,
usually through `replay_written`. The reader calls those functions, and so does all the reporting
and skipping. Text that no record keeps goes to `lines.notes`. A new format also needs its first
line in `detect.py`, its writer in `writer.py`, and seeds in `tests/fuzz/format_targets.py`.
"""

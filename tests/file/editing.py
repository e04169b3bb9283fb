"""Opens and rewrites `.vinea` files from the format's description, without Vinea's own reader."""

import hashlib
import json
from pathlib import Path

FIXTURE = Path(__file__).parent / "fixtures" / "version1.vinea"


def split(content):
    """Return the header and the bytes after it."""
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), content[end:]


def join(header, data):
    text = header.encode() if isinstance(header, str) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def program_of(content):
    return json.loads(split(content)[0]["__metadata__"]["program"])


def with_program(content, program):
    """Return the file with another program, as data or as text, and a checksum that fits it."""
    header, data = split(content)
    text = program if isinstance(program, str) else json.dumps(program)
    header["__metadata__"] |= {"program": text, "sha256": hashlib.sha256(text.encode()).hexdigest()}
    return join(header, data)


def nodes_of(block):
    """Yield every node, those in regions included."""
    for node in block["nodes"]:
        yield node
        for value in node["args"].values():
            if isinstance(value, dict) and "region" in value:
                yield from nodes_of(value["region"])


def node_named(program, op):
    return next(node for node in nodes_of(program) if node["op"] == op)

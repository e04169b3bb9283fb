"""Ways to spoil a `.vinea` file. Each takes a `random.Random` and the file's bytes, and returns new bytes."""

import copy
import hashlib

from tests.file.editing import join, nodes_of, program_of, split, with_program
from vinea._ops import OPS

_NUMBERS = [-(2**63), -7, -2, -1, 0, 1, 2, 3, 7, 64, 2**31, 2**63 - 1, 2**63, 10**30]
_DTYPES = ["bool", "int8", "int64", "uint64", "float16", "bfloat16", "float32", "float64", "complex64"]
_TEXTS = ["", "n", "u0", "batch", "\x1b[2J", "\ud800", "a.b", "forward", "__class__", "F32", "BOOL", *_DTYPES]
_OPERATORS = ["+", "*", "//", "%", "min", "max", "where", "==", "<", "and", "not", "float", "fpow", "fmod"]
_ODD = [None, True, False, 0.5, [], {}, [0], [[]], *_NUMBERS, *_TEXTS]
_VALUES = [
    *[None, True, False, "", "same", *_NUMBERS],
    *[{"float": text} for text in ("nan", "inf", "-1.0", "0.0", "0.5", "1e300")],
    *[{"tuple": items} for items in ([], [None], [0], [0, 0], [-1], [1, 1, 1], [{"tuple": [0, -1]}])],
    *[{"dtype": name} for name in _DTYPES],
    *[{"size": size} for size in ("n", ["//", 1, 0], ["+", "n", -9], ["<", "n", 2], ["float", "n"])],
    {"complex": ["0.0", "1.0"]},
]
# Vinea's own, in a fixed order: tests declare others.
_OP_NAMES = sorted(name for name, op in OPS.items() if op.user_key is None)


def _places(data):
    """Yield each list or object with each of its keys."""
    if isinstance(data, (dict, list)):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from _places(data[key])


def _edit(random, data):
    """Change one place in JSON data, most often to something of the same type."""
    places = list(_places(data))
    if not places:
        return
    holder, key = random.choice(places)
    old, roll = holder[key], random.random()
    if roll < 0.12:
        del holder[key]
    elif roll < 0.2 and isinstance(holder, list):
        holder.insert(random.randrange(len(holder)), copy.deepcopy(old))
    elif roll < 0.4:
        holder[key] = copy.deepcopy(random.choice(_ODD + _VALUES))
    elif roll < 0.7 and type(old) is int:
        holder[key] = random.choice([old + 1, old - 1, -old, old * 2, random.choice(_NUMBERS)])
    elif roll < 0.7 and type(old) is str:
        holder[key] = random.choice(_OPERATORS if old in _OPERATORS else _TEXTS)
    else:
        alike = [other[place] for other, place in places if type(other[place]) is type(old)]
        holder[key] = copy.deepcopy(random.choice(alike))


def raw_bytes(random, content):
    content = bytearray(content)
    data = len(content) - len(split(content)[1])
    for _ in range(random.choice([1, 1, 1, 2, 8])):
        # Most of a file is its program, so aim also at the length, the table of tensors and the tensors.
        low, high = random.choice(
            [(0, 8), (0, len(content)), (max(data - 200, 0), data), (data, len(content))]
        )
        place, length = random.randint(min(low, high), high), random.choice([1, 1, 2, 8, 100])
        match random.randrange(6):
            case 0 | 1 if place < len(content):
                content[place] ^= 1 << random.randrange(8)
            case 2:
                content[place : place + length] = random.randbytes(length)
            case 3:
                content[place:place] = random.choice([random.randbytes(length), b" " * length])
            case 4:
                del content[place : place + length]
            case _:
                del content[place:]
    return bytes(content)


def header(random, content):
    entries, data = split(content)
    names = [name for name in entries if name != "__metadata__"]
    if len(names) > 1 and random.random() < 0.3:
        first, second = [entries[name] for name in random.sample(names, 2)]
        for key in random.sample(sorted(first), random.randint(1, 3)):
            first[key], second[key] = second[key], first[key]
    else:
        _edit(random, entries)
    return join(entries, data)


def anywhere(random, content):
    program = program_of(content)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        _edit(random, program)
    return with_program(content, program)


def one_node(random, content):
    """Change a node's op or an argument. Such a file gets past the reader's types, to the op's own rules."""
    program = program_of(content)
    node = random.choice(list(nodes_of(program)) or [{"args": {}}])
    roll = random.random()
    if roll < 0.15 or not node["args"]:
        alike = [name for name in _OP_NAMES if node["args"].keys() <= OPS[name].signature.parameters.keys()]
        node["op"] = random.choice(alike)
    elif roll < 0.55:
        node["args"][random.choice(sorted(node["args"]))] = random.choice(_VALUES)
    else:
        _edit(random, node["args"])
    return with_program(content, program)


def retyped(random, content):
    """Change a dtype, a size or a dim's range throughout, so that the file still agrees with itself."""
    program = program_of(content)
    if program["dims"] and random.random() < 0.4:
        random.choice(program["dims"]).update(
            {random.choice(["min", "max"]): random.choice([0, 1, 2, 99, None])}
        )
        return with_program(content, program)
    places = [(holder, key) for holder, key in _places(program) if key == "dtype" and holder[key] in _DTYPES]
    news = _DTYPES
    if random.random() < 0.5:
        shapes = [
            holder[key] for holder, key in _places(program) if key == "shape" and type(holder[key]) is list
        ]
        places, news = [(shape, axis) for shape in shapes for axis in range(len(shape))], [0, 1, 2, 2**40]
    if places:
        holder, key = random.choice(places)
        old, new = holder[key], random.choice(news)
        for holder, key in places:
            holder[key] = new if holder[key] == old else holder[key]
    return with_program(content, program)


def constants(random, content):
    (entries, data), program = split(content), program_of(content)
    if not data:
        return one_node(random, content)
    data = bytearray(data)
    data[random.randrange(len(data))] = random.choice([0, 1, 2, 0x7F, 0x80, 0xFF])
    for record in program["constants"]:
        start, stop = entries[record["tensor"]]["data_offsets"]
        record["sha256"] = hashlib.sha256(data[start:stop]).hexdigest()
    return with_program(join(entries, bytes(data)), program)


#: These leave the checksums as they were.
ACCIDENTS = [raw_bytes, raw_bytes, raw_bytes, header, header]
#: These make the checksums fit again.
FORGERIES = [anywhere, anywhere, anywhere, one_node, one_node, one_node, retyped, constants]

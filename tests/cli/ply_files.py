"""What the tests' writers and readers of PLY files share."""

import numpy as np

PLY_TYPES = {"u1": "uchar", "i4": "int", "u4": "uint", "f4": "float", "f8": "double"}


def read_elements(path):
    """Those of a binary little-endian file, as structured arrays. A list has three `corners`."""
    header, body = path.read_bytes().split(b"end_header\n", 1)
    codes = {name: code for code, name in PLY_TYPES.items()}
    elements = []
    for words in map(str.split, header.decode().splitlines()):
        if words[0] == "element":
            elements.append((int(words[2]), []))
        elif words[:2] == ["property", "list"]:
            elements[-1][1].extend([("n", "u1"), ("corners", "i4", 3)])
        elif words[0] == "property":
            _, kind, name = words
            elements[-1][1].append((name, codes[kind]))
    tables = []
    for count, dtype in elements:
        tables.append(np.frombuffer(body, dtype, count))
        body = body[tables[-1].nbytes :]
    assert not body
    return tables

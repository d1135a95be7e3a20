"""Names, numbers and colours, the same in every display."""

# Okabe and Ito's colours, which stay distinct with colour blindness, then five of Paul Tol's.
_COLOURS = "#0072B2 #E69F00 #009E73 #CC79A7 #56B4E9 #D55E00 #F0E442 #332288 #999933 #882255 #44AA99 #AA4499".split()  # noqa: SIM905
N_COLOURS = len(_COLOURS)


def colour(index: int) -> str:
    return _COLOURS[index % N_COLOURS]


def tint(index: int) -> str:
    """The same colour, pale enough to write on."""
    return "#" + "".join(f"{round(255 - 0.3 * (255 - channel)):02x}" for channel in bytes.fromhex(colour(index)[1:]))


def printable(name: str, longest: int = 60) -> str:
    """On one line, with control characters spelt out, and cut in the middle if it is long."""
    if len(name) > longest:
        name = f"{name[: longest // 2]}…{name[len(name) - (longest - 1) // 2 :]}"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)


def probability_text(value: float, digits: int = 3) -> str:
    """With more digits where fewer would round it to 1."""
    while value != 1 and f"{value:.{digits}g}" == "1" and digits < 10:
        digits += 1
    return f"{value:.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

"""Text that is safe to show."""


def printable(line: str) -> str:
    """Names and attributes come from files, and must not reach the terminal as control codes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


def show(line: str) -> None:
    print(printable(line))

"""Goes through sequences, dict views and iterators one item at a time, as Python does."""

from collections.abc import Callable, Iterable, Iterator

from etl.reader import arithmetic
from etl.reader.state import State
from etl.reader.values import Stream, Unfollowed, Unknown, Value, View, integer, known


def each(
    state: State, value: Value, order: Callable[[Value], Iterator[Value]] = iter
) -> Iterator[Value]:
    """Python's `iter`. An iterator has one reader: what a second would get is not followed."""
    if isinstance(value, Stream):
        if value.taken or value.lost is not None:
            value.refuse()
        value.taken = True
        return _drawn(state, value, value.items)
    if not isinstance(known(value), tuple | list | dict | View):
        raise Unfollowed("needs a tuple or a list")
    return _drawn(state, value, order(value.live if isinstance(value, View) else value))


def drained(state: State, value: Value) -> Value:
    """The items of an iterator or a view as a tuple, or else the value itself."""
    if not isinstance(value, Stream | View):
        return value
    items: list[Value] = []
    extend(state, items, value)
    return tuple(items)


def extend(state: State, items: list[Value], added: Value) -> None:
    """Item by item, since a generator may look at the list that it fills."""
    for item in each(state, added) if isinstance(added, Stream | View) else arithmetic.items(added):
        arithmetic.check_length(len(items) + 1)
        items.append(item)


def _drawn(state: State, source: Value, items: Iterator[Value]) -> Iterator[Value]:
    while True:
        known(state.current(source))
        if isinstance(source, Stream) and source.lost is not None:
            source.refuse()
        try:
            item = next(items)
        except StopIteration:
            break
        except RecursionError:
            raise
        except RuntimeError:
            raise Unfollowed("changes a dict while going through it") from None
        yield state.current(item)
    if isinstance(source, Stream):
        source.finished = True


def _stream(state: State, items: Iterable[Value], *sources: Value) -> Stream:
    return state.opened(Stream(iter(items), sources))


def _zip(state: State, *sources: Value) -> Stream:
    def rows(columns: list[Iterator[Value]]) -> Iterator[Value]:
        for row in zip(*columns, strict=False):
            state.spend(len(row))
            yield row

    return _stream(state, rows([each(state, source) for source in sources]), *sources)


def _enumerate(state: State, iterable: Value, start: Value = 0) -> Stream:
    return _stream(state, enumerate(each(state, iterable), integer(start)), iterable)


def _reversed(state: State, sequence: Value) -> Stream:
    if isinstance(sequence, Stream):
        sequence.refuse()
    return _stream(state, each(state, sequence, reversed), sequence)


def unfollowed(state: State, why: Unknown, *sources: Value) -> Stream:
    """An iterator of unknown items, whose code still runs whenever something draws from it."""
    stream = _stream(state, (), *sources)
    stream.lost = why
    return stream


FUNCTIONS: dict[str, Callable[..., Stream]] = {
    "builtins.enumerate": _enumerate,
    "builtins.reversed": _reversed,
    "builtins.zip": _zip,
}
# These go through the whole of their first argument.
CONSUMERS = {
    *(f"builtins.{name}" for name in ("list", "max", "min", "sum", "tuple")),
    *("math.prod", "torch.Size"),
}

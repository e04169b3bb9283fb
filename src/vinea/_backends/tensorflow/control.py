"""Control flow under `tf.function`."""

from typing import Any

import tensorflow as tf

from vinea._backends.control import Arrays, Function, register_control
from vinea._backends.tensorflow.backend import BACKEND


def cond(pred: Any, if_true: Function, if_false: Function) -> Arrays:
    # In dicts, since TensorFlow unpacks a sequence of one.
    results = tf.cond(pred, lambda: dict(enumerate(if_true())), lambda: dict(enumerate(if_false())))
    return tuple(results[place] for place in range(len(results)))


def while_loop(carry: Arrays, test: Function, step: Function) -> Arrays:
    return tuple(
        tf.while_loop(lambda *values: test(*values)[0], lambda *values: list(step(*values)), list(carry))
    )


def scan(carry: Arrays, xs: Arrays, length: int, step: Function) -> Arrays:
    # The first step runs outside the loop, which must know its results' types before it starts.
    first = step(*carry, *[tf.gather(x, 0) for x in xs])
    rows = first[len(carry) :]
    columns = [tf.TensorArray(row.dtype, length, element_shape=row.shape).write(0, row) for row in rows]

    def body(position: Any, values: list[Any], columns: list[Any]) -> tuple[Any, list[Any], list[Any]]:
        results = step(*values, *[tf.gather(x, position) for x in xs])
        pairs = zip(columns, results[len(values) :], strict=True)
        return (
            position + 1,
            list(results[: len(values)]),
            [column.write(position, row) for column, row in pairs],
        )

    start = (tf.constant(1), list(first[: len(carry)]), columns)
    _, last, columns = tf.while_loop(
        lambda position, *_: position < length, body, start, maximum_iterations=length
    )
    stacked = [
        tf.ensure_shape(column.stack(), (length, *row.shape))
        for column, row in zip(columns, rows, strict=True)
    ]
    return (*last, *stacked)


register_control(BACKEND, traced_cond=cond, traced_while=while_loop, traced_scan=scan)

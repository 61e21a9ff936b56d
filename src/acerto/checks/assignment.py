"""The best assignment of expectations to what happened, so that their order never changes a result."""

from collections.abc import Sequence


def best_assignment(weights: Sequence[Sequence[int]]) -> list[int | None]:
    """For each row its column, for the greatest total weight. A weight of 0 is no match.

    The Hungarian method with potentials, in O(rows² × columns).
    """
    rows = len(weights)
    real = len(weights[0]) if rows else 0
    if rows == 1:
        best = max(weights[0], default=0)
        return [list(weights[0]).index(best) if best else None]
    columns = max(rows, real)
    row_price, column_price = [0.0] * rows, [0.0] * (columns + 1)
    # One more column stands for the row that is being placed.
    holder: list[int | None] = [None] * (columns + 1)
    for placed in range(rows):
        holder[columns], at = placed, columns
        slack, came_from, visited = [float("inf")] * columns, [columns] * columns, {columns}
        while (row := holder[at]) is not None:
            free = [column for column in range(columns) if column not in visited]
            for column in free:
                cost = -(weights[row][column] if column < real else 0) - row_price[row] - column_price[column]
                if cost < slack[column]:
                    slack[column], came_from[column] = cost, at
            at = min(free, key=slack.__getitem__)
            step = slack[at]
            for column in visited:
                row_price[holder[column] or 0] += step
                column_price[column] -= step
            for column in free:
                slack[column] -= step
            visited.add(at)
        while at != columns:
            holder[at], at = holder[came_from[at]], came_from[at]
    chosen: list[int | None] = [None] * rows
    for column, row in enumerate(holder[:real]):
        if row is not None and weights[row][column]:
            chosen[row] = column
    return chosen

def pick(table, rows):
    return table[rows]


class Picker:
    def __init__(self, axis=0):
        self.axis = axis

    def take(self, table, index):
        return table.take(index, self.axis)

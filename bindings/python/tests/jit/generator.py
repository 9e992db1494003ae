"""Writes random NumPy functions from a seed.

Each statement is run as it is written, to learn the shapes and types that the next may use. Only
operations that round as NumPy's do are used, so results must be equal. A statement that raises an
error is now and then kept, as the last.
"""

import random
import warnings

import numpy as np

DTYPES = ["float64"] * 5 + ["float32"] * 2 + ["int64", "int32", "int16", "uint8", "uint32", "bool"]
OPERATORS = ["+", "-", "*"] * 4 + ["/", "//", "%", "<", ">=", "==", "!=", "&", "|", "^", "<<", ">>"]
NUMBERS = ["2", "0.5", "-1.25", "3", "0", "1", "True", "s", "k", "np.float32(1.5)", "np.int8(3)"]
UNARY = ["-{}", "abs({})", "np.sign({})", "np.floor({})", "{} ** 2", "np.sqrt(abs({}))", "~{}"]
UNARY += ["np.logical_not({})", "np.isfinite({})", "np.clip({}, -1, 2)", "np.rint({})", "{}.copy()"]
UNARY += ["{}.astype(np.float32)", "np.zeros_like({})", "np.roll({}, 1, axis=0)", "helper({})"]
UNARY += ["np.roll({}, -2, axis=-1)", "np.full_like({}, 2)", "np.flip({}, 0)", "np.cumsum({}, 0)"]
UNARY += ["np.round({})", "np.nan_to_num({})", "np.gradient({}, 0.5, axis=-1)", "np.flip({})"]
UNARY += ["{0}.ravel().reshape({0}.shape)", "np.triu({})", "(Field({}) * 2 + Field(1)).values"]
BINARY = ["np.isclose({}, {})", "np.select([{0} > 1, {0} < 0], [{0}, {1}], 0.5)"]
BINARY += ["np.maximum({}, {})", "np.minimum({}, {})", "np.fmax({}, {})", "np.logical_or({}, {})"]
RESHAPING = ["{}.T", "{}.max(axis=0)", "{}.min(axis=-1, keepdims=True)", "({} > 0).sum(axis=-1)"]
RESHAPING += ["np.pad({}, 1)", "np.pad({}, 2, 'edge')", "np.pad({}, (1, 2), 'wrap')", "{}[None]"]
RESHAPING += ["np.pad({}, 1, 'reflect')", "np.diff({})", "{}.ravel()", "np.stack([{0}, {0}], -1)"]
RESHAPING += ["np.concatenate([{0}, {0}[:2]])", "({} > 1).any(axis=0)", "np.copy({}.T)"]
RESHAPING += [
    "{}.flatten()",
    "{}.reshape(2, -1)",
    "{}[[0, -1, 0]]",
    "{}[..., [1, 0]]",
    "{}.argmax(0)",
]
RESHAPING += ["{0}[({0} > 0).astype(int) - 1]", "np.vstack([{0}, {0}[0]])", "np.append({}, s)"]
RESHAPING += ["np.hstack([{0}, {0}])", "np.moveaxis({}, 0, -1)", "np.pad({}, 2, 'symmetric')"]
RESHAPING += ["{0}[:, np.arange(30) % 2]", "np.maximum.reduce([{0}, -{0}])", "np.argmin({}, -1)"]
RESHAPING += ["{0}[({0}[..., :1] > 0) * 1, ({0} > 1) * -1]", "np.tile({}[:1], 2)"]
PRELUDE = """import numpy as np

def helper(x):
    y = np.empty(x.shape, x.dtype)
    y[:] = x
    return y

class Field:
    def __init__(self, values): self.values = values
    def __add__(self, other): return Field(self.values + other.values)
    def __mul__(self, factor): return Field(self.values * factor)

def limited(x, most):
    if x > most:
        return most
    return x

"""


def arguments_for(seed):
    """Some are views of one array, or are not in C order."""
    numbers, choices = np.random.default_rng(seed), random.Random(seed)
    shape = choices.choice(
        [(20,), (13, 14), (14, 14), (5, 18), (13, 3), (4, 12, 13), (12, 13, 2), (13, 2, 2)]
    )
    a, b, c = (
        (numbers.integers(-9, 9, shape) / 2)
        .astype("int64" if "int" in dtype else dtype)
        .astype(dtype)
        for dtype in choices.choices(DTYPES, k=3)
    )
    others = [c] * 6 + [np.asfortranarray(c), a, a[::-1], a[1:], c[..., ::2], a.reshape(-1), c[0:1]]
    return [a, b, choices.choice(others), 0.75, 2]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = dict(zip("abcsk", arguments_for(seed), strict=True))
        exec(PRELUDE + "def print(*values): pass", self.names)
        self.names["ONE"], self.counters = 1, {}

    def function(self, name):
        lines = []
        for _ in range(self.random.randint(3, 9)):
            statement = self.statement(0)
            if self.runs(statement):
                lines += statement
            elif self.random.random() < 0.03:
                lines += statement
                break
        kept = [each for each in self.arrays() if self.random.random() < 0.7]
        lines.append(f"return [{', '.join(kept)}], s, k")
        return f"def {name}(a, b, c, s, k):\n" + "".join(f"    {line}\n" for line in lines)

    def runs(self, lines):
        before = dict(self.names)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                exec("\n".join(lines), self.names)
            except Exception:
                self.names.clear()
                self.names.update(before)
                return False
        return True

    def arrays(self):
        return [n for n, v in self.names.items() if isinstance(v, np.ndarray) and v.ndim and v.size]

    def statement(self, depth):
        choose, target = self.random.choice, self.random.choice(self.arrays())
        new, shape = choose("abcdef"), self.names[target].shape
        match self.random.randrange(-3, 19 if depth < 2 else 13):
            case -3:
                return self.advanced_store(target)
            case -2:
                limited = choose(["min({}, 1.5)", "limited({}, s)", "max(s, 0.5) * 2"])
                return [f"s = {limited.format(target + '.max()')}"]
            case -1:
                return [f"z = [{target} + 1, Field(s)]", f"{new}, s = z[0], z[1].values"]
            case 0 | 1 | 2 | 3:
                key, part = self.key(shape)
                operator = choose(["=", "=", "=", "+=", "*=", "-="])
                return [f"{target}[{key}] {operator} {self.expression(part, 2)}"]
            case 4 | 5:
                return [f"{choose([new, target])} = {self.expression(shape, 2, is_array=True)}"]
            case 6:
                return [f"{new} = {target}[{self.key(shape)[0]}, ...]"]
            case 7:
                return [f"{new} = {choose(RESHAPING).format(target)}"]
            case 8:
                other = choose(self.arrays())
                return [choose([f"{target}, {other} = {other}, {target}", f"{new} = {target}"])]
            case 9:
                return [f"{target} {choose(['+=', '*=', '-='])} {self.expression(shape, 1)}"]
            case 10:
                value = choose(["0", f"{target}[m] * 2 + s", "s"])
                return [f"m = {target} > {self.expression(shape, 0)}", f"{target}[m] = {value}"]
            case 11:
                element = f"{target}[{', '.join(self.position(n) for n in shape)}]"
                return [f"s = {choose([element, target + '.max()', 's + 0.5', 's * k', '-s'])}"]
            case 12:
                return [
                    choose(["k += 1", f"print({target}.shape, k)", "k = 3 - k", "print(s > 1)"])
                ]
            case 13:
                return choose([self.sweep, self.sweep, self.nest])(target)
            case 14 | 15:
                return self.branch(target, depth)
        return self.loop(depth)

    def advanced_store(self, target):
        mask = f"m = {target}[..., 0] > 0"
        return self.random.choice(
            [
                [f"{target}[[0, -1]] = {target}[[1, 0]] * 2"],
                [f"{target}[..., [1, 0, 1]] += s"],
                [mask, f"{target}[m, :] = {target}[m, :][:, ::-1]"],
                [mask, f"{target}[m, 0] -= {target}[m, -1]"],
                [f"{target}[1:, {target}[0] > 1] = 3"],
            ]
        )

    def block(self, depth, most):
        statements = (self.statement(depth + 1) for _ in range(self.random.randint(1, most)))
        return [line for each in statements if self.runs(each) for line in each] or ["pass"]

    def branch(self, target, depth):
        tests = [f"{target}.max() > 3", "s > 0 and s < 2", *(f"{n} % 2" for n in self.counters)]
        lines = [f"if {self.random.choice(tests)}:", *(f"    {s}" for s in self.block(depth, 2))]
        if self.random.random() < 0.5:
            lines += ["else:", *(f"    {line}" for line in self.block(depth, 2))]
        return lines

    def sweep(self, target):
        shape = self.names[target].shape
        axis = self.random.randrange(len(shape))
        alike = [name for name in self.arrays() if self.names[name].shape == shape]
        rest = [self.random.choice([":", ":", "1:"]) for _ in shape]

        def plane(name, *shifts):
            key = [*rest[:axis], f"n + {self.random.choice(shifts)}", *rest[axis + 1 :]]
            return f"{name}[{', '.join(key)}]"

        def term():
            return plane(self.random.choice([target, *alike]), -2, -1, -1, 0, 1, 2)

        bounds = self.random.choice(["2, {} - 2", "{} - 3, 1, -1"]).format(f"{shape[axis]} * ONE")
        body = [f"{plane(target, 0, 0, 1)} {self.random.choice(['=', '+='])} {term()} - {term()}"]
        extras = [f"{plane(self.random.choice(alike), 0)} = {term()} + n", "w = w + " + term()]
        extras += [f"{plane(target, 0)} *= w", f"w = {term()}"]
        body += self.random.sample(extras, self.random.randint(0, 2))
        self.random.shuffle(body)
        start = ["n = 0", f"w = {plane(target, 0)} * 1"]
        return [*start, f"for n in range({bounds}):", *(f"    {line}" for line in body)]

    def nest(self, target):
        """Loops over single elements of the first two axes."""
        choose, shape = self.random.choice, self.names[target].shape
        alike = [name for name in self.arrays() if self.names[name].shape == shape]
        counters = "pq"[: len(shape)]

        def element(name):
            return f"{name}[{', '.join(f'{each} + {choose([-1, 0, 0, 1])}' for each in counters)}]"

        value = f"{element(choose(alike))} - {choose([element(target), counters[-1], 's'])}"
        lines = [f"{element(choose(alike))} = {value}", f"s = s + ({value})"][: choose([1, 1, 2])]
        for counter, extent in list(zip(counters, shape, strict=False))[::-1]:
            bounds = choose(["1, {} - ONE", "{} - 2 * ONE, 0, -1"]).format(extent)
            lines = [f"for {counter} in range({bounds}):", *(f"    {line}" for line in lines)]
        return lines

    def loop(self, depth):
        counter, count = "ij"[depth], self.random.choice([1, 2, 3, 4, 5, 11])
        header = self.random.choice(["range(1, {})", "range({} - 1, 0, -1)"]).format(
            f"{count} + ONE"
        )
        self.names[counter], self.counters[counter] = 1, count
        body = self.block(depth, 4)
        del self.counters[counter]
        if self.random.random() < 0.35:
            array = self.random.choice(self.arrays())
            test = self.random.choice(
                [f"{counter} % 3 == 0", f"{array}.max() > 20", f"{counter} > 3"]
            )
            action = self.random.choice(
                ["break", "continue", f"print({counter})", f"{array}[0] = 1"]
            )
            body.insert(self.random.choice([0, len(body)]), f"if {test}: {action}")
        body = [f"    {line}" for line in body]
        if self.random.random() < 0.2:
            return [f"{counter} = 0", f"while {counter} < {count}:", f"    {counter} += 1", *body]
        return [f"for {counter} in {header}:", *body]

    def position(self, extent):
        moving = [name for name, count in self.counters.items() if count < extent]
        if moving and self.random.random() < 0.7:
            return self.random.choice(moving) + self.random.choice(
                ["", "", " - 1", " - 2", " // 2", " * 2"]
            )
        return str(self.random.choice([0, -1, 1 % extent, -2 % extent, extent // 2]))

    def range_of(self, extent, count):
        step = self.random.choice([1] * 8 + [-1, 2])
        step = step if (count - 1) * abs(step) < extent else 1
        reach = (count - 1) * abs(step) + 1
        start = self.random.choice([0, extent - reach, (extent - reach) // 2])
        if step < 0:
            return f"{start + reach - 1}:{start - 1 if start else ''}:-1"
        return f"{start}:{start + reach}:{step}"

    def key(self, shape):
        parts, kept = [], []
        for extent in shape:
            if self.random.random() < 0.25:
                parts.append(self.position(extent))
                continue
            kept.append(
                max(self.random.choice([extent, extent, extent - 1, extent - 2, extent // 2]), 1)
            )
            parts.append(self.range_of(extent, kept[-1]))
        return ", ".join(parts), tuple(kept)

    def view(self, shape):
        """A view of some array that broadcasts to the shape."""
        name = self.random.choice(self.arrays())
        extents, parts = self.names[name].shape, []
        wanted = list(shape[-len(extents) :])
        for axis, extent in enumerate(extents):
            spare = len(extents) - axis - len(wanted)
            if spare > 0 and (not wanted or wanted[0] > extent or self.random.random() < 0.5):
                parts.append(self.position(extent))
            else:
                count = wanted.pop(0)
                parts.append(self.range_of(extent, count if count <= extent else 1))
        return f"{name}[{', '.join(parts)}]"

    def expression(self, shape, depth, is_array=False):
        kind = self.random.randrange(10) if depth else 0
        if kind < 2:
            is_number = not is_array and self.random.random() < 0.3
            return self.random.choice([*NUMBERS, *self.counters]) if is_number else self.view(shape)
        first, second = self.expression(shape, depth - 1, True), self.expression(shape, depth - 1)
        if kind < 7:
            first, second = self.random.sample([first, second], 2)
            return f"({first} {self.random.choice(OPERATORS)} {second})"
        if kind == 7:
            return f"({self.random.choice(UNARY).format(first)})"
        if kind == 8:
            return self.random.choice(BINARY).format(first, second)
        return f"np.where({self.view(shape)} > 0, {first}, {second})"


def module_for(seeds):
    """The text of a module with a function `program_SEED` for each seed."""
    functions = (Generator(seed).function(f"program_{seed}") for seed in seeds)
    return PRELUDE + "ONE = 1\n\n" + "\n".join(functions)

"""Calls a plan of an exported library from a C program, which is written for that one call."""

import re
from pathlib import Path

import numpy as np
from exporting import dtype_of, run

PRELUDE = r"""
#include <stdio.h>
#include <stdlib.h>

void *load(const char *path, size_t bytes) {
    void *data = malloc(bytes + 1);
    FILE *file = fopen(path, "rb");
    if (fread(data, 1, bytes, file) != bytes)
        abort();
    fclose(file);
    return data;
}

static void save(const char *path, const void *data, size_t bytes, const int64_t *shape, int rank) {
    FILE *file = fopen(path, "wb");
    for (int axis = 0; axis < rank; axis++)
        bytes *= shape[axis], fwrite(&shape[axis], 8, 1, file);
    fwrite(data, 1, bytes, file);
    fclose(file);
}
"""

MAIN = r"""
int main(void) {{
    {declarations}
    if ({name}_{plan}({arguments} &({name}_options){{{threads}, {timeout}}})) {{
        fprintf(stderr, "%s\n", {name}_last_error());
        return 1;
    }}
    {saving}
    const {name}_report *report = {name}_last_report();
    printf("%s\n%d\n%s\n%s", report->executor, report->lanes,
           report->fallback_reason ? report->fallback_reason : "", report->schedule);
    {name}_release();
}}
"""


def c_type(port):
    dtype = dtype_of(port)
    return {"float32": "float", "float64": "double", "bool": "bool"}.get(dtype.name, f"{dtype}_t")


def array_type(prefix, port):
    return f"{prefix}_{port['type'].partition('[')[0]}_{port['rank']}d"


def pass_argument(name, port, value):
    if not port["rank"]:
        return str(int(value) if isinstance(value, bool) else value)
    value.tofile(f"{port['name']}.in")
    data, shape = f'load("{port["name"]}.in", {value.nbytes})', ", ".join(map(str, value.shape))
    return f"&({array_type(name + '_const', port)}){{{data}, {{{shape}}}}}"


def save_result(index, port):
    own = f"result{index}"
    if not port["rank"]:
        return f'save("{own}", &{own}, sizeof {own}, NULL, 0);'
    return f'save("{own}", {own}.data, sizeof *{own}.data, {own}.shape, {port["rank"]});'


def read_result(index, port):
    data = Path(f"result{index}").read_bytes()
    shape = np.frombuffer(data, np.int64, port["rank"])
    return np.frombuffer(data, dtype_of(port), offset=shape.nbytes).reshape(shape)


def link(export, source, compiler=("cc",)):
    """With the flags that the header asks for."""
    header = (export.folder / f"{export.name}.h").read_text()
    flags = re.search("Link with: (.*)", header)[1].split()
    run(*compiler, source, "-I", export.folder, "-L", export.folder, *flags, "-o", "caller")


class Caller:
    def __init__(self, export, plan, compiler=("cc",), threads=0, timeout=0, **arguments):
        name, parameters = export.name, export.plans[plan]["parameters"]
        self.results = list(enumerate(export.plans[plan]["results"]))
        passed = [
            pass_argument(name, port, arguments.get(port["name"], port.get("default")))
            for port in parameters
        ]
        main = MAIN.format(
            name=name,
            plan=plan,
            threads=threads,
            timeout=timeout,
            declarations=" ".join(
                f"{array_type(name, port) if port['rank'] else c_type(port)} result{i} = {{0}};"
                for i, port in self.results
            ),
            arguments="".join(f"{word}, " for word in passed)
            + "".join(f"&result{i}, " for i, _ in self.results),
            saving=" ".join(save_result(*result) for result in self.results),
        )
        Path("caller.c").write_text(f'#include "{name}.h"\n{PRELUDE}{main}')
        link(export, "caller.c", (*compiler, "-Wall", "-Wextra", "-Werror"))

    def __call__(self, *emulator):
        """The results, and the report."""
        executor, lanes, reason, schedule = run(*emulator, "./caller").stdout.split("\n", 3)
        report = {"executor": executor, "lanes": int(lanes), "reason": reason, "schedule": schedule}
        return {port["name"]: read_result(i, port) for i, port in self.results}, report

    def error(self):
        return run("./caller", status=1).stderr

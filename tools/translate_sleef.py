"""Writes SLEEF's scalar routines as C, so that WebAssembly has the bits of the JIT's strict math.

No distribution has SLEEF for WebAssembly, or its source as a package to build with. So this reads
the library for AArch64, whose instructions are few and plain, and makes a statement of each. A
register is a variable, and an address is an offset into the library's constants.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILT_IN = re.compile(r'X\(\w+, "(\w+)", (\d), \d+, MATH\)')
ERROR_BOUNDS = {"fmod": "", "hypot": "u05"}  # as in ir/sleef.c

N, Z, C, V = (f"!!(flags & {flag})" for flag in ("NEGATIVE", "ZERO", "CARRY", "OVERFLOW"))
HOLDS = {"eq": Z, "hs": C, "mi": N, "vs": V, "hi": f"{C} && !{Z}", "ge": f"{N} == {V}"}
HOLDS["gt"] = f"!{Z} && {HOLDS['ge']}"
OPPOSITES = {"ne": "eq", "lo": "hs", "pl": "mi", "vc": "vs", "ls": "hi", "lt": "ge", "le": "gt"}
HOLDS |= {name: f"!({HOLDS[other]})" for name, other in OPPOSITES.items()}

MODIFIERS = {
    "lsl": "{value} << {amount}",
    "lsr": "{value} >> {amount}",
    "asr": "(int{bits}_t){value} >> {amount}",
    "uxtb": "(uint64_t)(uint8_t){value} << {amount}",
    "uxtw": "(uint64_t){value} << {amount}",
    "sxtw": "(uint64_t)(int32_t){value} << {amount}",
}

# What each instruction makes of its operands, the first of which is the register that it sets.
FIELD = "(~0ULL >> (64 - {3}))"
RESULTS = {
    "mov": "{1}",
    "adrp": "{1}",
    "mvn": "~{1}",
    "neg": "-{1}",
    "add": "{1} + {2}",
    "sub": "{1} - {2}",
    "and": "{1} & {2}",
    "bic": "{1} & ~{2}",
    "orr": "{1} | {2}",
    "eor": "{1} ^ {2}",
    "lsl": "{1} << {2}",
    "lsr": "{1} >> {2}",
    "asr": "(int{bits}_t){1} >> {2}",
    "sxtw": "(int32_t){1}",
    "ubfx": "{1} >> {2} & " + FIELD,
    "sbfx": "(int64_t)((uint64_t){1} << (64 - {2} - {3})) >> (64 - {3})",
    "ubfiz": "({1} & " + FIELD + ") << {2}",
    "bfi": "({0} & ~(" + FIELD + " << {2})) | ({1} & " + FIELD + ") << {2}",
    "bfxil": "({0} & ~" + FIELD + ") | ({1} >> {2} & " + FIELD + ")",
    "cset": "{1}",
    "csetm": "-(uint64_t){1}",
    "csel": "{3} ? {1} : {2}",
    "csinc": "{3} ? {1} : {2} + 1",
    "csinv": "{3} ? {1} : ~{2}",
    "fcsel": "{3} ? {1} : {2}",
    "fneg": "-{1}",
    "fadd": "{1} + {2}",
    "fsub": "{1} - {2}",
    "fmul": "{1} * {2}",
    "fdiv": "{1} / {2}",
    "fabs": "fabs{f}({1})",
    "fsqrt": "sqrt{f}({1})",
    "frintx": "rint{f}({1})",
    "frintz": "trunc{f}({1})",
    "fmaxnm": "fmax{f}({1}, {2})",
    "fminnm": "fmin{f}({1}, {2})",
    "fmadd": "{fused}({1}, {2}, {3})",
    "fmsub": "{fused}(-{1}, {2}, {3})",
    "fnmsub": "{fused}({1}, {2}, -{3})",
}

# Instructions that set the flags, or leave the straight line.
TOP = "(uint64_t)({}) << (64 - {{bits}})"
DIFFERENCE = f"flags_of_difference({TOP.format('{0}')}, {TOP.format('{1}')})"
STATEMENTS = {
    "cmp": f"flags = {DIFFERENCE};",
    "ccmp": f"flags = {{3}} ? {DIFFERENCE} : (int){{2}};",
    "tst": f"flags = flags_of_bits({TOP.format('{0} & {1}')});",
    "fcmp": "flags = flags_of_reals({0}, {1});",
    "fccmp": "flags = {3} ? flags_of_reals({0}, {1}) : (int){2};",
}


def is_real(register: str) -> bool:
    return register[0] in "sd"


def width(register: str) -> int:
    return 32 if register[0] in "ws" else 64


def variable(register: str) -> str:
    return ("v" if is_real(register) else "x") + register[1:]


def bits_in(register: str) -> str:
    return f"(uint{width(register)}_t){'0' if register.endswith('zr') else variable(register)}"


def value_of(operand: str) -> str:
    if operand in HOLDS:
        return f"({HOLDS[operand]})"
    if operand.startswith(("#", "0x")):
        return f"({operand.lstrip('#')}{'' if '.' in operand else 'ULL'})"
    return f"f{width(operand)}_of({variable(operand)})" if is_real(operand) else bits_in(operand)


def values_of(operands: list[str]) -> list[str]:
    """A shift or an extension belongs to the operand before it."""
    kind, _, amount = operands[-1].partition(" #")
    if kind not in MODIFIERS:
        return [value_of(operand) for operand in operands]
    *others, last = values_of(operands[:-1])
    modified = MODIFIERS[kind].format(value=last, amount=amount or 0, bits=width(operands[-2]))
    return [*others, f"({modified})"]


def set_bits(register: str, bits: str) -> str:
    return f"{variable(register)} = (uint{width(register)}_t)({bits});"


def set_value(register: str, value: str) -> str:
    return set_bits(
        register, f"bits_of_f{width(register)}({value})" if is_real(register) else value
    )


class Library:
    def __init__(self, path: Path, objdump: str) -> None:
        self.command = (objdump, path)
        sections = self.dump("--section-headers")
        [(size, start)] = re.findall(r"\.rodata +(\w+) (\w+)", sections)
        self.start = int(start, 16)
        # Read-only sections lie in the file as they do in memory.
        self.constants = path.read_bytes()[self.start :][: int(size, 16)]
        found = re.findall(
            r"(\w+) R_AARCH64_RELATIVE +\*ABS\*\+(\w+)", self.dump("--dynamic-reloc")
        )
        self.pointers = {int(place, 16): int(target, 16) for place, target in found}

    def dump(self, *options: str) -> str:
        return subprocess.check_output([*self.command, *options], text=True)

    def instructions(self, names: list[str]) -> dict[str, list[tuple[str, str, str]]]:
        """The address, mnemonic and operands of each instruction of each function."""
        options = ("--no-show-raw-insn", "--no-print-imm-hex")
        listing = self.dump(*options, f"--disassemble-symbols={','.join(names)}")
        return {
            name: re.findall(r"(\w+): +\t(\S+)\t?([^</\n]*)", body)
            for name, body in re.findall(r"<(\w+)>:\n((?:.+\n)+)", listing)
        }

    def load(self, registers: list[str], address: list[str]) -> Iterator[str]:
        place = " + ".join(values_of(address))
        size = width(registers[0]) // 8
        yield f"address = {place};"
        for i, register in enumerate(registers):
            if is_real(register):
                offset = f"(uint32_t)address - {self.start - i * size}"
                yield set_bits(register, f"load(CONSTANTS + ({offset}), {size})")
            else:
                yield set_bits(register, "pointer_at(address)")

    def preamble(self) -> Iterator[str]:
        yield '#include "standalone/wasm/aarch64.h"'
        yield f"static const uint8_t CONSTANTS[] = {{{','.join(map(str, self.constants))}}};"
        yield "INLINE uint64_t pointer_at(uint64_t address) {\nswitch (address) {"
        yield from (f"case {place}: return {target};" for place, target in self.pointers.items())
        yield "default: __builtin_trap();\n}\n}"


def translate_move(target: str, source: str) -> str:
    if source.startswith("#"):
        return set_value(target, value_of(source))
    return set_bits(target, bits_in(source))


def translate_arithmetic(mnemonic: str, operands: list[str]) -> str:
    target, values = operands[0], values_of(operands)
    is_single = width(target) == 32
    words = {"f": "f" * is_single, "fused": "fmaf" if is_single else "fused_f64"}
    match mnemonic:
        case "fmov":
            return translate_move(*operands)
        case "movi":
            return set_bits(target, values[1])
        case "movk":
            shift = operands[-1].partition("lsl #")[2] or 0
            return set_bits(target, f"({values[0]} & ~(0xFFFFULL << {shift})) | {values[1]}")
        case "scvtf" if width(operands[1]) == 32:
            return set_value(target, f"(int32_t){bits_in(operands[1])}")
        case "fcvtzs" if is_single:
            return set_bits(target, f"truncate_to_i32({values[1]})")
        case "ands":
            return translate_arithmetic("tst", operands[1:]) + translate_arithmetic("and", operands)
        case _ if mnemonic in STATEMENTS:
            return STATEMENTS[mnemonic].format(*values, bits=width(target))
    return set_value(target, RESULTS[mnemonic].format(*values, bits=width(target), **words))


def translate(library: Library, mnemonic: str, text: str, result: str) -> str:
    before, _, address = text.strip().partition(", [")
    operands = before.split(", ")
    if mnemonic == "ret":
        return f"return {value_of(result)};"
    if mnemonic == "b" or mnemonic.startswith("b."):
        return f"if ({HOLDS[mnemonic[2:]] if mnemonic[2:] else 1}) goto at_{before[2:]};"
    if address.startswith("sp") and all(re.fullmatch(r"d([89]|1[0-5])", r) for r in operands):
        return ""  # the caller's registers are being saved or restored
    if mnemonic in ("ldr", "ldp") and re.fullmatch(r"x[^]]*\]", address):
        return " ".join(library.load(operands, address[:-1].split(", ")))
    return translate_arithmetic(mnemonic, operands)


def routines() -> Iterator[tuple[str, str, int]]:
    """The name of each in SLEEF, the letter of its registers, and the number of its arguments."""
    for name, arity in BUILT_IN.findall((ROOT / "ir/op.h").read_text()):
        for letter, register in ("fs", "dd"):
            bound = ERROR_BOUNDS.get(name, "u10")
            yield f"Sleef_finz_{name}{letter}1_{bound}purecfma", register, int(arity)


def write_library(library: Library) -> Iterator[str]:
    yield from library.preamble()
    listed = library.instructions([name for name, _, _ in routines()])
    for name, letter, arity in routines():
        real = "float" if letter == "s" else "double"
        yield f"{real} {name}({', '.join(f'{real} argument{i}' for i in range(arity))}) {{"
        yield f"uint64_t address, {', '.join(f'x{i} = 0, v{i} = 0' for i in range(32))};"
        yield "int flags = 0;"
        yield from (set_value(f"{letter}{i}", f"argument{i}") for i in range(arity))
        for address, mnemonic, operands in listed[name]:
            try:
                yield f"at_{address}:; {translate(library, mnemonic, operands, f'{letter}0')}"
            except KeyError:
                sys.exit(f"error: cannot translate `{mnemonic} {operands}` in {name}")
        yield "__builtin_trap();\n}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libsleef.so, for AArch64")
    parser.add_argument("output", type=Path)
    parser.add_argument("--objdump", default="llvm-objdump-19")
    options = parser.parse_args()
    options.output.write_text("\n".join(write_library(Library(options.library, options.objdump))))


if __name__ == "__main__":
    main()

"""The functions of complex numbers that a program calls. They round as NumPy's vector loops do."""

# Z is a complex type, and R that of its parts.
_FUNCTIONS = {
    "product_Z": """(a: Z, b: Z) -> Z {
    return Z(fma(re(a), re(b), -(im(a) * im(b))), fma(re(a), im(b), im(a) * re(b)));""",
    "quotient_Z": """(a: Z, b: Z) -> Z {
    let is_flat = abs(re(b)) >= abs(im(b));
    let (large, small) = (is_flat ? re(b) : im(b), is_flat ? im(b) : re(b));
    let ratio = small / large;
    let x = is_flat ? re(a) + im(a) * ratio : re(a) * ratio + im(a);
    let y = is_flat ? im(a) - re(a) * ratio : im(a) * ratio - re(a);
    let is_zero = large == 0 && small == 0;
    let scale = 1 / (is_zero ? 0 : large + small * ratio);
    return Z((is_zero ? re(a) : x) * scale, (is_zero ? im(a) : y) * scale);""",
    "modulus_R": """(a: Z) -> R {
    let (large, small) = (max(abs(re(a)), abs(im(a))), min(abs(re(a)), abs(im(a))));
    let ratio = small / (large == 0 ? 1 : large);
    return isinf(re(a)) || isinf(im(a)) ? inf : large * sqrt(fma(ratio, ratio, 1));""",
    "exponential_Z": """(a: Z) -> Z {
    let size = exp(re(a));
    return Z(size * cos(im(a)), im(a) == 0 ? im(a) : size * sin(im(a)));""",
}


def definitions_for(source: str) -> str:
    """Those that the source needs."""
    found = []
    for whole, part in (("c64", "f32"), ("c128", "f64")):
        types = str.maketrans({"Z": whole, "R": part})
        for name, text in _FUNCTIONS.items():
            if name.translate(types) in source:
                found.append(f"fn {name}{text}\n}}\n\n".translate(types))
    return "".join(found)

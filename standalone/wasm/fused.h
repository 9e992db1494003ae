/* WebAssembly has no fused multiply-add. These give its one rounding, several times faster than the
 * C library's way with integers. */
#pragma once

/* This replaces the C library's, so kernels call it too. */
float fmaf(float a, float b, float c);

double fused_f64(double a, double b, double c);

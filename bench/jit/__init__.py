"""The suite for `lockstep.jit`."""

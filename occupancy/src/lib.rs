//! What limits the waves of an AMD GPU kernel, from numbers or from a binary.

//! Exact, fast conversions between tensor element types.

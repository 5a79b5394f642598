//! A versioned export table that turns DLA statistics into per-layer times.

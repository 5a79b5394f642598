//! Record, report on and compare work on accelerators, and convert its tensors.

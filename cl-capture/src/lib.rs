//! The library that records the OpenCL calls of an unchanged program.
